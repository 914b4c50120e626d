//! Interprets content streams far enough to lay out text and to find images and painted paths.
//!
//! The library's own text extraction skips form XObjects and annotations, and does not position
//! glyphs, which decides where words end.

use std::collections::{HashMap, HashSet};
use std::ptr;
use std::rc::Rc;

use lopdf::content::{Content as ContentStream, Operation};
use lopdf::{Dictionary, Document, Object, ObjectId, Stream};

use super::font::Font;
use super::geometry::{Matrix, Point};
use super::images::{expand_abbreviations, scan_image_stream};
use super::load::{
    decompress_stream, get_array, get_dictionary, get_name, get_stream, resolve, to_numbers,
};
use super::raster::{Drawing, FillRule};
use crate::bitmap::compute_luma;
use crate::{Budget, Content, ExtractError, MIN_WORD_COUNT, Resource};

const MAX_FORM_DEPTH: usize = 16;
const MAX_STATE_DEPTH: usize = 256;
const MAX_PAGE_TREE_DEPTH: usize = 64;
/// The number of operations between two timeout checks.
const TIMEOUT_CHECK_INTERVAL: usize = 1024;
/// A horizontal gap of more than this many ems separates words.
const WORD_GAP: f32 = 0.15;
/// A vertical offset of more than this many ems separates lines.
const LINE_GAP: f32 = 0.6;
/// Smaller text, in points, is illegible.
const MIN_LEGIBLE_SIZE: f32 = 2.0;
/// A tenth of an A4 page, in square points.
const MIN_SCAN_AREA: f32 = 50_000.0;
/// A page with this many subpaths and no text has its text drawn as outlines.
const MIN_OUTLINE_SUBPATHS: usize = 100;

/// What one page shows.
#[derive(Default)]
pub(super) struct PageSummary {
    /// Excludes invisible text, such as an OCR layer, which need not match the image.
    visible_word_count: usize,
    image_area: f32,
    subpath_count: usize,
}

impl PageSummary {
    pub(super) fn is_image_only(&self) -> bool {
        match self.visible_word_count {
            0 => self.image_area > 0.0 || self.subpath_count >= MIN_OUTLINE_SUBPATHS,
            1..MIN_WORD_COUNT => self.image_area >= MIN_SCAN_AREA,
            _ => false,
        }
    }
}

#[derive(Clone, Default)]
struct GraphicsState<'a> {
    transform: Matrix,
    fill_luma: u8,
    stroke_luma: u8,
    line_width: f32,
    font: Option<Rc<Font<'a>>>,
    font_size: f32,
    character_spacing: f32,
    word_spacing: f32,
    /// `Tz / 100 - 1`, so that the default is 0.
    extra_horizontal_scale: f32,
    leading: f32,
    is_text_invisible: bool,
}

/// The state that is reset for each page.
#[derive(Default)]
struct PageState<'a> {
    graphics: GraphicsState<'a>,
    saved_graphics: Vec<GraphicsState<'a>>,
    text_matrix: Matrix,
    line_matrix: Matrix,
    /// Where the previous glyph ended, in page space.
    text_end: Option<Point>,
    path: Vec<Vec<Point>>,
    point_count: usize,
    drawing: Drawing,
    form_depth: usize,
    summary: PageSummary,
}

pub(super) struct Interpreter<'a> {
    document: &'a Document,
    content: &'a mut Content,
    pub(super) budget: &'a mut Budget,
    fonts: HashMap<*const Dictionary, Rc<Font<'a>>>,
    scanned_images: HashSet<*const Stream>,
    mapped_glyph_count: usize,
    unmapped_glyph_count: usize,
    page: PageState<'a>,
}

impl<'a> Interpreter<'a> {
    pub(super) fn new(
        document: &'a Document,
        content: &'a mut Content,
        budget: &'a mut Budget,
    ) -> Self {
        Self {
            document,
            content,
            budget,
            fonts: HashMap::new(),
            scanned_images: HashSet::new(),
            mapped_glyph_count: 0,
            unmapped_glyph_count: 0,
            page: PageState::default(),
        }
    }

    pub(super) fn has_mostly_unmapped_glyphs(&self) -> bool {
        self.unmapped_glyph_count > self.mapped_glyph_count
    }

    pub(super) fn run_page(&mut self, page_id: ObjectId) -> Result<PageSummary, ExtractError> {
        let document = self.document;
        let page = document.get_dictionary(page_id).or(Err(ExtractError::Malformed))?;
        let resources =
            std::iter::successors(Some(page), |node| get_dictionary(document, node, b"Parent"))
                .take(MAX_PAGE_TREE_DEPTH)
                .find_map(|node| get_dictionary(document, node, b"Resources"));
        // An operation may span the streams of a page.
        let mut source = Vec::new();
        for id in document.get_page_contents(page_id) {
            let stream = document.get_object(id).and_then(Object::as_stream);
            if let Some(stream) = self.content.record(stream.or(Err(ExtractError::Malformed))) {
                source.extend(decompress_stream(stream, self.budget)?);
                source.push(b'\n');
                Resource::StreamBytes.check(source.len())?;
            }
        }
        self.page.graphics.line_width = 1.0;
        self.run_stream(source, resources)?;
        for annotation in get_array(document, page, b"Annots") {
            if let Ok(annotation) = resolve(document, annotation).as_dict() {
                self.run_annotation(annotation, resources)?;
            }
        }
        self.content.push_separator('\n');

        let PageState { drawing, summary, .. } = std::mem::take(&mut self.page);
        let result = drawing.scan(self.content, self.budget);
        self.content.record(result);
        Ok(PageSummary { subpath_count: drawing.subpath_count(), ..summary })
    }

    /// Runs the appearance stream of a form field, stamp or text box.
    fn run_annotation(
        &mut self,
        annotation: &'a Dictionary,
        resources: Option<&'a Dictionary>,
    ) -> Result<(), ExtractError> {
        let document = self.document;
        let appearances = get_dictionary(document, annotation, b"AP");
        let Some(form) = appearances.and_then(|forms| get_stream(document, forms, b"N")) else {
            return Ok(());
        };
        let [x, y, ..] =
            to_numbers::<4>(get_array(document, annotation, b"Rect")).unwrap_or_default();
        let transform = Matrix::from_translation(x, y);
        self.page.graphics = GraphicsState { transform, ..GraphicsState::default() };
        self.run_form(form, resources)
    }

    fn run_form(
        &mut self,
        form: &'a Stream,
        resources: Option<&'a Dictionary>,
    ) -> Result<(), ExtractError> {
        if self.page.form_depth == MAX_FORM_DEPTH {
            return Err(ExtractError::LimitExceeded {
                resource: Resource::Depth,
                limit: MAX_FORM_DEPTH,
            });
        }
        let source = decompress_stream(form, self.budget)?;
        let (graphics, saved_count) = (self.page.graphics.clone(), self.page.saved_graphics.len());
        if let Some(matrix) = to_numbers(get_array(self.document, &form.dict, b"Matrix")) {
            self.page.graphics.transform = Matrix(matrix).then(graphics.transform);
        }
        self.page.form_depth += 1;
        self.run_stream(
            source,
            get_dictionary(self.document, &form.dict, b"Resources").or(resources),
        )?;
        self.page.form_depth -= 1;
        self.page.saved_graphics.truncate(saved_count);
        self.page.graphics = graphics;
        Ok(())
    }

    fn run_stream(
        &mut self,
        mut source: Vec<u8>,
        resources: Option<&'a Dictionary>,
    ) -> Result<(), ExtractError> {
        // The library stops silently at a syntax error, where a viewer continues. An operator
        // appended to the stream shows whether it reached the end.
        const END_OPERATOR: &str = "EndOfStream";
        source.extend([b"\n", END_OPERATOR.as_bytes()].concat());
        let mut is_complete = false;
        for (index, operation) in
            ContentStream::decode_iter(&source).map_while(Result::ok).enumerate()
        {
            if index % TIMEOUT_CHECK_INTERVAL == 0 {
                self.budget.check_timeout()?;
            }
            is_complete = operation.operator == END_OPERATOR;
            self.run_operation(operation, resources)?;
        }
        if !is_complete {
            self.content.error.get_or_insert(ExtractError::Malformed);
        }
        Ok(())
    }

    fn run_operation(
        &mut self,
        Operation { operator, mut operands }: Operation,
        resources: Option<&'a Dictionary>,
    ) -> Result<(), ExtractError> {
        let document = self.document;
        let find_resource = |category: &[u8], name: &[u8]| {
            get_dictionary(document, resources?, category)?.get_deref(name, document).ok()
        };
        match (&*operator, &operands[..]) {
            ("Tf", [Object::Name(name), size]) => {
                let font = find_resource(b"Font", name).and_then(|font| font.as_dict().ok());
                self.page.graphics.font = font.map(|font| self.load_font(font)).transpose()?;
                self.page.graphics.font_size = size.as_float().unwrap_or(0.0);
            }
            ("Tj", [text]) => self.show_text(text)?,
            ("'" | "\"", [.., text]) => {
                self.page.move_line(0.0, -self.page.graphics.leading);
                self.show_text(text)?;
            }
            ("TJ", [Object::Array(elements)]) => {
                elements.iter().try_for_each(|element| self.show_text(element))?
            }
            ("Do", [Object::Name(name)]) => match find_resource(b"XObject", name) {
                Some(Object::Stream(stream))
                    if get_name(document, &stream.dict, b"Subtype") == b"Image" =>
                {
                    self.page.summary.image_area += self.page.graphics.transform.area();
                    let masks =
                        [&b"SMask"[..], b"Mask"].map(|key| get_stream(document, &stream.dict, key));
                    for image in masks.into_iter().flatten().chain([stream]) {
                        if self.scanned_images.insert(ptr::from_ref(image)) {
                            self.scan_image(image);
                        }
                    }
                }
                Some(Object::Stream(form)) => self.run_form(form, resources)?,
                _ => {
                    self.content.error.get_or_insert(ExtractError::Malformed);
                }
            },
            ("BI", _) => {
                self.page.summary.image_area += self.page.graphics.transform.area();
                if let Some(Object::Stream(image)) = operands.pop() {
                    self.scan_image(&expand_abbreviations(image));
                }
            }
            (operator, operands) => {
                let numbers: Vec<f32> =
                    operands.iter().filter_map(|operand| operand.as_float().ok()).collect();
                self.page.update_state(operator, &numbers);
                self.page.update_path(operator, &numbers);
                Resource::PathPoints.check(self.page.point_count)?;
            }
        }
        Ok(())
    }

    fn scan_image(&mut self, image: &Stream) {
        let result = scan_image_stream(self.document, image, self.content, self.budget);
        self.content.record(result);
    }

    fn load_font(&mut self, dictionary: &'a Dictionary) -> Result<Rc<Font<'a>>, ExtractError> {
        if let Some(font) = self.fonts.get(&ptr::from_ref(dictionary)) {
            return Ok(Rc::clone(font));
        }
        let font = Rc::new(Font::load(self.document, dictionary, self.budget)?);
        self.fonts.insert(dictionary, Rc::clone(&font));
        Ok(font)
    }

    /// Shows a string, or applies a number of a `TJ` array.
    fn show_text(&mut self, element: &Object) -> Result<(), ExtractError> {
        let GraphicsState { font, font_size, character_spacing, word_spacing, .. } =
            self.page.graphics.clone();
        let Ok(codes) = element.as_str() else {
            self.page.advance_text(-element.as_float().unwrap_or(0.0) / 1000.0 * font_size);
            return Ok(());
        };
        let Some(font) = font else {
            self.unmapped_glyph_count += codes.len();
            return Ok(());
        };
        let to_page = self.page.text_matrix.then(self.page.graphics.transform);
        let em = font_size.abs() * to_page.area().sqrt();
        if let Some(separator) = self.page.choose_separator(to_page, em) {
            self.content.push_separator(separator);
        }
        let is_visible = !self.page.graphics.is_text_invisible && em >= MIN_LEGIBLE_SIZE;
        for code in codes.chunks(font.code_length) {
            if let Some(text) = font.decode(code) {
                let previous = self.content.text.chars().next_back();
                let starts_word =
                    previous.is_none_or(char::is_whitespace) && !text.trim().is_empty();
                self.page.summary.visible_word_count += usize::from(is_visible && starts_word);
                self.mapped_glyph_count += 1;
                self.content.push_text(&text, self.budget)?;
            } else {
                self.unmapped_glyph_count += 1;
            }
            let spacing = character_spacing + if code == b" " { word_spacing } else { 0.0 };
            self.page.advance_text(font.measure_width(code) * font_size + spacing);
        }
        self.page.text_end =
            Some(self.page.text_matrix.then(self.page.graphics.transform).apply(0.0, 0.0));
        Ok(())
    }
}

impl PageState<'_> {
    /// The white space between the previous glyph and one at the origin of `to_page`.
    fn choose_separator(&self, to_page: Matrix, em: f32) -> Option<char> {
        let (end, [a, b, _, _, x, y]) = (self.text_end?, to_page.0);
        let scale = a.hypot(b) * em;
        let along = ((x - end.x) * a + (y - end.y) * b) / scale;
        let across = ((y - end.y) * a - (x - end.x) * b) / scale;
        if across.abs() > LINE_GAP {
            return Some('\n');
        }
        (!(-1.0..=WORD_GAP).contains(&along)).then_some(' ')
    }

    fn advance_text(&mut self, distance: f32) {
        let distance = distance * (1.0 + self.graphics.extra_horizontal_scale);
        self.text_matrix = Matrix::from_translation(distance, 0.0).then(self.text_matrix);
    }

    fn move_line(&mut self, x: f32, y: f32) {
        self.set_line_matrix(Matrix::from_translation(x, y).then(self.line_matrix));
    }

    fn set_line_matrix(&mut self, matrix: Matrix) {
        (self.line_matrix, self.text_matrix) = (matrix, matrix);
    }

    /// Applies an operator that changes the graphics or text state.
    fn update_state(&mut self, operator: &str, operands: &[f32]) {
        let graphics = &mut self.graphics;
        match (operator, operands) {
            ("q", _) if self.saved_graphics.len() < MAX_STATE_DEPTH => {
                self.saved_graphics.push(graphics.clone())
            }
            ("Q", _) => {
                if let Some(saved) = self.saved_graphics.pop() {
                    *graphics = saved;
                }
            }
            ("cm", &[a, b, c, d, e, f]) => {
                graphics.transform = Matrix([a, b, c, d, e, f]).then(graphics.transform)
            }
            ("g" | "rg" | "k" | "sc" | "scn", color) => graphics.fill_luma = convert_color(color),
            ("G" | "RG" | "K" | "SC" | "SCN", color) => graphics.stroke_luma = convert_color(color),
            ("w", &[width]) => graphics.line_width = width,
            ("Tc", &[spacing]) => graphics.character_spacing = spacing,
            ("Tw", &[spacing]) => graphics.word_spacing = spacing,
            ("Tz", &[percent]) => graphics.extra_horizontal_scale = percent / 100.0 - 1.0,
            ("TL", &[leading]) => graphics.leading = leading,
            ("Tr", &[mode]) => graphics.is_text_invisible = mode == 3.0 || mode == 7.0,
            ("BT", _) => self.set_line_matrix(Matrix::default()),
            ("Tm", &[a, b, c, d, e, f]) => self.set_line_matrix(Matrix([a, b, c, d, e, f])),
            ("Td", &[x, y]) => self.move_line(x, y),
            ("TD", &[x, y]) => {
                graphics.leading = -y;
                self.move_line(x, y);
            }
            ("T*", _) => self.move_line(0.0, -self.graphics.leading),
            _ => {}
        }
    }

    /// Applies an operator that constructs or paints a path. A curve is replaced by its control
    /// polygon, and clipping is ignored.
    fn update_path(&mut self, operator: &str, operands: &[f32]) {
        let GraphicsState { transform, fill_luma, stroke_luma, line_width, .. } = self.graphics;
        let points = operands.as_chunks().0.iter().map(|&[x, y]| transform.apply(x, y));
        match (operator, operands, self.path.last_mut()) {
            ("m", ..) => self.path.push(points.collect()),
            ("l" | "c" | "v" | "y", _, Some(subpath)) => subpath.extend(points),
            ("re", &[x, y, width, height], _) => {
                let corners =
                    [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)];
                self.path.push(corners.map(|(x, y)| transform.apply(x, y)).to_vec());
            }
            ("f" | "F" | "f*" | "B" | "B*" | "b" | "b*", ..) => {
                let rule =
                    if operator.ends_with('*') { FillRule::EvenOdd } else { FillRule::NonZero };
                self.drawing.fill(std::mem::take(&mut self.path), rule, fill_luma);
            }
            ("S" | "s", ..) => {
                let line_width = line_width * transform.area().sqrt();
                self.drawing.stroke(&std::mem::take(&mut self.path), line_width, stroke_luma);
            }
            ("n", ..) => self.path.clear(),
            _ => return,
        }
        self.point_count += 1 + operands.len() / 2;
    }
}

/// The luma of a grey, RGB or CMYK colour. A pattern counts as black.
fn convert_color(components: &[f32]) -> u8 {
    let rgb = match *components {
        [grey] => [grey; 3],
        [red, green, blue] => [red, green, blue],
        [cyan, magenta, yellow, black] => [cyan, magenta, yellow].map(|ink| 1.0 - ink - black),
        _ => [0.0; 3],
    };
    compute_luma(rgb.map(|component| (component * 255.0) as u8))
}
