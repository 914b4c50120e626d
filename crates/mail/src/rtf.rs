//! Converts RTF to HTML: either the HTML that it encapsulates (MS-OXRTFEX), or its own text, links,
//! images and hidden runs. The HTML reader then decides what is visible.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::{Encoding, WINDOWS_1252};

use crate::budget::Budget;
use crate::builder::MailBuilder;
use crate::{Limit, MailError};

pub(crate) const RTF_MAGIC: &[u8] = br"{\rtf";
/// The `\*` destinations that are read. The others are skipped.
const READ_DESTINATIONS: [&[u8]; 3] = [br"\htmltag", br"\fldinst", br"\shppict"];

pub(crate) fn push_rtf(
    source: &[u8],
    builder: &mut MailBuilder,
    budget: &mut Budget,
) -> Result<(), MailError> {
    builder.push_html(&convert_to_html(source)?, budget)
}

/// Whether the RTF encapsulates an HTML or plain body.
pub(crate) fn is_encapsulation(source: &[u8]) -> bool {
    let head = &source[..source.len().min(200)];
    [br"\fromhtml", br"\fromtext"].iter().any(|word| memchr::memmem::find(head, *word).is_some())
}

/// Where a group's text goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Destination {
    #[default]
    Text,
    Markup,
    FieldInstruction,
    FontTable,
    /// The hexadecimal data of a PNG or JPEG image, with its media type.
    Image(&'static str),
    /// An image in an unknown or unsupported format.
    OpaqueImage,
    Discard,
}

#[derive(Debug, Clone, Copy, Default)]
struct Group {
    destination: Destination,
    /// `\htmlrtf`: the text is a placeholder for encapsulated markup.
    is_placeholder: bool,
    is_hidden: bool,
    is_tiny: bool,
    font: i32,
    /// How many characters follow a `\u` for readers without Unicode.
    fallback_length: usize,
}

#[derive(Default)]
struct Converter {
    html: String,
    group: Group,
    outer_groups: Vec<Group>,
    encapsulates_html: bool,
    encoding: Option<&'static Encoding>,
    font_encodings: HashMap<i32, &'static Encoding>,
    /// Text not yet decoded, since a character can take several escapes.
    bytes: Vec<u8>,
    high_surrogate: Option<u16>,
    skip_count: usize,
    instruction: String,
    /// The values of the hexadecimal digits of the current image.
    image_digits: Vec<u8>,
    /// The depth of the field whose link is open.
    link_depth: Option<usize>,
}

fn convert_to_html(mut rest: &[u8]) -> Result<String, MailError> {
    let mut converter = Converter::default();
    converter.group.fallback_length = 1;
    while let Some(&byte) = rest.split_off_first() {
        match byte {
            b'{' => converter.open_group()?,
            b'}' => converter.close_group(),
            b'\\' => converter.read_control(&mut rest),
            b'\r' | b'\n' | 0 => {}
            _ => converter.push_byte(byte),
        }
        Limit::Unpacked.check(converter.html.len())?;
    }
    converter.flush();
    Ok(converter.html)
}

impl Converter {
    fn open_group(&mut self) -> Result<(), MailError> {
        self.flush();
        self.outer_groups.push(self.group);
        Limit::HtmlDepth.check(self.outer_groups.len())
    }

    fn close_group(&mut self) {
        self.flush();
        self.skip_count = 0;
        if self.link_depth.take_if(|depth| *depth >= self.outer_groups.len()).is_some() {
            self.html.push_str("</a>");
        }
        let outer = self.outer_groups.pop().unwrap_or(self.group);
        if let Destination::Image(media_type) = self.group.destination
            && outer.destination != self.group.destination
        {
            self.push_image_data(media_type);
        }
        self.group = outer;
    }

    /// Writes the image as a `data:` URI in a comment, where the QR scan finds it. Its `<img>`
    /// element has already been written.
    fn push_image_data(&mut self, media_type: &str) {
        let digits = std::mem::take(&mut self.image_digits);
        let bytes: Vec<u8> =
            digits.as_chunks().0.iter().map(|[high, low]| high << 4 | low).collect();
        self.html.extend([
            "<!-- data:",
            media_type,
            ";base64,",
            &BASE64_STANDARD.encode(bytes),
            " -->",
        ]);
    }

    fn read_control(&mut self, rest: &mut &[u8]) {
        let letter_count = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        if letter_count == 0 {
            return self.read_control_symbol(rest);
        }
        let (word, after) = rest.split_at(letter_count);
        let sign = usize::from(after.starts_with(b"-"));
        let (digits, after) = after
            .split_at(sign + after[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count());
        let number = str::from_utf8(digits).ok().and_then(|digits| digits.parse::<i32>().ok());
        *rest = after.strip_prefix(b" ").unwrap_or(after);
        if word == b"bin" {
            *rest = rest.get(number.unwrap_or(0).max(0) as usize..).unwrap_or_default();
        }
        self.flush();
        self.apply_control_word(word, number);
    }

    fn read_control_symbol(&mut self, rest: &mut &[u8]) {
        match rest.split_off_first() {
            Some(b'\'') => {
                let digits = rest.split_off(..2).and_then(|digits| str::from_utf8(digits).ok());
                if let Some(byte) = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
                    self.push_byte(byte);
                }
            }
            // `\*` marks a destination that a reader may not know.
            Some(b'*') if !READ_DESTINATIONS.iter().any(|name| rest.starts_with(name)) => {
                self.group.destination = Destination::Discard;
            }
            Some(&byte @ (b'\\' | b'{' | b'}')) => self.push_byte(byte),
            Some(b'~') => self.push_byte(b' '),
            Some(b'_') => self.push_byte(b'-'),
            Some(b'\r' | b'\n') => {
                self.flush();
                self.apply_control_word(b"par", None);
            }
            _ => {}
        }
    }

    fn apply_control_word(&mut self, word: &[u8], number: Option<i32>) {
        let (is_on, value) = (number != Some(0), number.unwrap_or(0));
        match word {
            _ if self.group.destination == Destination::Discard => {}
            b"fromhtml" => self.encapsulates_html = true,
            b"ansicpg" => self.encoding = codepage::to_encoding_no_replacement(value as u16),
            b"htmltag" => self.group.destination = Destination::Markup,
            b"fonttbl" => self.group.destination = Destination::FontTable,
            b"fldinst" => {
                self.instruction.clear();
                self.group.destination = Destination::FieldInstruction;
            }
            b"colortbl" | b"stylesheet" | b"info" | b"pntext" | b"nonshppict" => {
                self.group.destination = Destination::Discard
            }
            b"objattph" => self.push_markup("<img>"),
            b"pict" if self.encapsulates_html => self.group.destination = Destination::Discard,
            b"pict" => {
                self.push_markup("<img>");
                self.group.destination = Destination::OpaqueImage;
            }
            b"pngblip" => self.group.destination = Destination::Image("image/png"),
            b"jpegblip" => self.group.destination = Destination::Image("image/jpeg"),
            b"fldrslt" => self.open_link(),
            b"htmlrtf" => self.group.is_placeholder = is_on,
            b"v" => self.group.is_hidden = is_on,
            // The size is in half points.
            b"fs" => self.group.is_tiny = value <= 4,
            b"plain" => (self.group.is_hidden, self.group.is_tiny) = (false, false),
            b"f" => self.group.font = value,
            b"fcharset" => self
                .font_encodings
                .extend(find_font_encoding(value).map(|encoding| (self.group.font, encoding))),
            b"uc" => self.group.fallback_length = value.clamp(0, 8) as usize,
            b"u" => self.push_code_unit(value as u16),
            b"par" | b"line" | b"row" | b"page" if self.encapsulates_html => self.push_text("\n"),
            b"par" | b"line" | b"row" | b"page" => self.push_markup("<br>"),
            b"tab" | b"cell" | b"emspace" | b"enspace" => self.push_text(" "),
            b"lquote" => self.push_text("‘"),
            b"rquote" => self.push_text("’"),
            b"ldblquote" => self.push_text("“"),
            b"rdblquote" => self.push_text("”"),
            b"endash" => self.push_text("–"),
            b"emdash" => self.push_text("—"),
            b"bullet" => self.push_text("•"),
            _ => {}
        }
    }

    fn open_link(&mut self) {
        let instruction = std::mem::take(&mut self.instruction);
        let Some(target) = parse_hyperlink_field(&instruction).filter(|_| !self.encapsulates_html)
        else {
            return;
        };
        self.push_markup(&format!("<a href=\"{}\">", escape_html(target)));
        self.link_depth = Some(self.outer_groups.len().saturating_sub(1));
    }

    fn push_byte(&mut self, byte: u8) {
        match self.skip_count.checked_sub(1) {
            Some(remaining) => self.skip_count = remaining,
            None => self.bytes.push(byte),
        }
    }

    fn push_code_unit(&mut self, unit: u16) {
        self.skip_count = self.group.fallback_length;
        if (0xd800..0xdc00).contains(&unit) {
            self.high_surrogate = Some(unit);
        } else {
            let units: Vec<u16> = self.high_surrogate.take().into_iter().chain([unit]).collect();
            self.push_text(&String::from_utf16_lossy(&units));
        }
    }

    fn flush(&mut self) {
        if !self.bytes.is_empty() {
            let bytes = std::mem::take(&mut self.bytes);
            // Encapsulated markup is in the default code page, whatever the current font.
            let font_encoding = self.font_encodings.get(&self.group.font).copied();
            let encoding = font_encoding
                .filter(|_| self.group.destination != Destination::Markup)
                .or(self.encoding);
            self.push_text(&encoding.unwrap_or(WINDOWS_1252).decode_without_bom_handling(&bytes).0);
        }
    }

    fn push_text(&mut self, text: &str) {
        match self.group.destination {
            Destination::Markup => self.html.push_str(text),
            Destination::FieldInstruction => self.instruction.push_str(text),
            Destination::Text if self.group.is_placeholder => {}
            Destination::Text
                if !self.encapsulates_html
                    && (self.group.is_hidden || self.group.is_tiny && !text.trim().is_empty()) =>
            {
                self.html.extend(["<i hidden>", &escape_html(text), "</i>"])
            }
            Destination::Text => self.html.push_str(&escape_html(text)),
            Destination::Image(_) => self
                .image_digits
                .extend(text.chars().filter_map(|digit| Some(digit.to_digit(16)? as u8))),
            Destination::FontTable | Destination::OpaqueImage | Destination::Discard => {}
        }
    }

    fn push_markup(&mut self, markup: &str) {
        if self.group.destination == Destination::Text && !self.encapsulates_html {
            self.html.push_str(markup);
        }
    }
}

/// The target of `HYPERLINK [switches] target [switches]`. The switches `\l`, `\o` and `\t` take an
/// argument.
fn parse_hyperlink_field(instruction: &str) -> Option<&str> {
    let mut tokens = instruction.split('"').enumerate().flat_map(|(index, span)| {
        let is_quoted = index % 2 == 1;
        span.split(move |character: char| !is_quoted && character.is_whitespace())
            .filter(move |token| is_quoted || !token.is_empty())
    });
    tokens.next().filter(|name| name.eq_ignore_ascii_case("HYPERLINK"))?;
    loop {
        match tokens.next()? {
            r"\l" | r"\o" | r"\t" | r"\*" => drop(tokens.next()),
            switch if switch.len() == 2 && switch.starts_with('\\') => {}
            target => return Some(target),
        }
    }
}

fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

/// The encoding for a `\fcharset`, where it is not the document's.
fn find_font_encoding(charset: i32) -> Option<&'static Encoding> {
    codepage::to_encoding(match charset {
        0 => 1252,
        128 => 932,
        129 => 949,
        134 => 936,
        136 => 950,
        161 => 1253,
        162 => 1254,
        163 => 1258,
        177 => 1255,
        178 => 1256,
        186 => 1257,
        204 => 1251,
        222 => 874,
        238 => 1250,
        _ => return None,
    })
}
