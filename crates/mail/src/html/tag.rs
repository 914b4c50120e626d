//! Start tags, with the few attributes that affect what is displayed.

/// How an element takes part in the layout and in the nesting of its neighbours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Inline,
    /// An inline element whose end tag may overlap blocks, such as `<font>`.
    Formatting,
    Block,
    /// A block with space around it.
    Paragraph,
    Table,
    /// `<tbody>` and its like.
    RowGroup,
    Row,
    Cell,
    /// It has no content and no end tag.
    Void,
    /// Its content is code or a title, which is not shown and not meant to be.
    Unrendered,
    /// `<html>` and `<body>`, which are open from the start.
    Root,
    /// `<head>` only groups elements that are not shown anywhere.
    Ignored,
}

impl Role {
    pub(super) fn from_name(name: &str) -> Self {
        match name {
            "a" | "b" | "big" | "code" | "em" | "font" | "i" | "nobr" | "s" | "small"
            | "strike" | "strong" | "tt" | "u" => Self::Formatting,
            "p" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "blockquote" | "pre" | "ul" | "ol"
            | "dl" => Self::Paragraph,
            "div" | "li" | "dd" | "dt" | "center" | "address" | "article" | "aside" | "details"
            | "dialog" | "fieldset" | "figcaption" | "figure" | "footer" | "form" | "header"
            | "legend" | "main" | "menu" | "nav" | "option" | "section" | "summary"
            | "textarea" | "xmp" | "plaintext" => Self::Block,
            "table" => Self::Table,
            "tbody" | "thead" | "tfoot" => Self::RowGroup,
            "tr" => Self::Row,
            "td" | "th" | "caption" => Self::Cell,
            "br" | "hr" | "img" | "image" | "input" | "meta" | "link" | "area" | "base"
            | "basefont" | "bgsound" | "col" | "embed" | "frame" | "param" | "source" | "track"
            | "wbr" => Self::Void,
            "script" | "style" | "title" | "template" | "iframe" | "noembed" | "noframes"
            | "datalist" => Self::Unrendered,
            "html" | "body" => Self::Root,
            "head" | "colgroup" => Self::Ignored,
            _ => Self::Inline,
        }
    }

    pub(super) fn is_inline(self) -> bool {
        matches!(self, Self::Inline | Self::Formatting)
    }

    pub(super) fn is_in_table(self) -> bool {
        matches!(self, Self::RowGroup | Self::Row | Self::Cell)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Attribute {
    Style,
    Class,
    Id,
    Href,
    Action,
    Hidden,
    Type,
    Value,
    Width,
    Height,
    Size,
    Color,
    Text,
    BackgroundColor,
    Background,
    Alt,
    Media,
}

const ATTRIBUTE_COUNT: usize = Attribute::Media as usize + 1;

impl Attribute {
    fn from_name(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"style" => Self::Style,
            b"class" => Self::Class,
            b"id" => Self::Id,
            b"href" => Self::Href,
            b"action" => Self::Action,
            b"hidden" => Self::Hidden,
            b"type" => Self::Type,
            b"value" => Self::Value,
            b"width" => Self::Width,
            b"height" => Self::Height,
            b"size" => Self::Size,
            b"color" => Self::Color,
            b"text" => Self::Text,
            b"bgcolor" => Self::BackgroundColor,
            b"background" => Self::Background,
            b"alt" => Self::Alt,
            b"media" => Self::Media,
            _ => return None,
        })
    }
}

/// The start tag being read. Its buffers serve every tag of a document.
#[derive(Debug, Default)]
pub(super) struct Tag {
    pub(super) name: String,
    values: [String; ATTRIBUTE_COUNT],
    present: [bool; ATTRIBUTE_COUNT],
    awaiting_value: Option<Attribute>,
}

impl Tag {
    /// Returns a tag without attributes, for an element whose start tag is implied.
    pub(super) fn implied(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub(super) fn begin(&mut self, name: &str) {
        name.clone_into(&mut self.name);
        self.present = [false; ATTRIBUTE_COUNT];
        self.awaiting_value = None;
    }

    /// Of an attribute that is given twice, the first counts.
    pub(super) fn push_name(&mut self, name: &[u8]) {
        self.awaiting_value =
            Attribute::from_name(name).filter(|&attribute| !self.present[attribute as usize]);
        if let Some(attribute) = self.awaiting_value {
            self.present[attribute as usize] = true;
            self.values[attribute as usize].clear();
        }
    }

    pub(super) fn push_value(&mut self, value: &[u8]) {
        if let Some(attribute) = self.awaiting_value.take() {
            self.values[attribute as usize].push_str(&String::from_utf8_lossy(value));
        }
    }

    pub(super) fn get(&self, attribute: Attribute) -> Option<&str> {
        self.present[attribute as usize].then(|| self.values[attribute as usize].trim())
    }

    pub(super) fn is(&self, attribute: Attribute, value: &str) -> bool {
        self.get(attribute).is_some_and(|actual| actual.eq_ignore_ascii_case(value))
    }
}
