//! PDF: text, link actions, embedded files, and QR codes in images and vector graphics.

mod actions;
mod font;
mod geometry;
mod images;
mod interpreter;
mod load;
mod raster;

use self::interpreter::Interpreter;
use crate::{Budget, Content, ExtractError, Resource};

pub(crate) fn extract_pdf(
    bytes: &[u8],
    content: &mut Content,
    budget: &mut Budget,
) -> Result<(), ExtractError> {
    let document = load::load_document(bytes, budget)?;
    // Actions come first, so that a file past the page or text limit still yields its links.
    for object in document.objects.values() {
        actions::extract_actions(&document, object, content, budget)?;
    }
    let mut interpreter = Interpreter::new(&document, content, budget);
    let (mut page_count, mut image_page_count) = (0, 0);
    for page_id in document.page_iter() {
        interpreter.budget.charge(Resource::Pages, 1)?;
        page_count += 1;
        image_page_count += usize::from(interpreter.run_page(page_id)?.is_image_only());
    }
    if interpreter.has_mostly_unmapped_glyphs() {
        return Err(ExtractError::UnsupportedFormat);
    }
    if 2 * image_page_count >= page_count {
        return Err(ExtractError::ImageOnly);
    }
    Ok(())
}
