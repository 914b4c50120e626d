//! Whether an element's text can be seen, given its own style and its parent's.

use std::rc::Rc;

use super::css::{
    Color, DEFAULT_FONT_PIXELS, Display, Length, Property, StyleFlag, parse_attribute_color,
};
use super::declaration::RawDeclaration;
use super::stylesheet::Key;
use super::tag::{Attribute, Role, Tag};
use crate::text::Gap;

const MAX_SPACER_PIXELS: f32 = 3.0;
const LARGE_IMAGE_WIDTH_PIXELS: f32 = 300.0;
const LARGE_IMAGE_HEIGHT_PIXELS: f32 = 200.0;
/// The threshold for an image that declares only one dimension.
const LARGE_IMAGE_SIDE_PIXELS: f32 = 400.0;
const MIN_LEGIBLE_FONT_PIXELS: f32 = 3.0;
/// Colors that differ by no more than this in any channel are indistinguishable.
const MAX_INVISIBLE_COLOR_DIFFERENCE: u8 = 12;

/// The result of the cascade for one element.
#[derive(Debug, Default)]
pub(super) struct Cascaded {
    pub(super) style: Style,
    /// Its sorted selector keys.
    pub(super) keys: Vec<Key>,
    /// The custom properties that it declares, weakest first.
    pub(super) variables: Vec<Rc<RawDeclaration>>,
}

/// The cascaded values of one element, before inheritance.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Style {
    display: Option<Display>,
    visible: Option<bool>,
    font_size: Option<Length>,
    color: Option<Color>,
    background: Option<Color>,
    width: Option<f32>,
    max_width: Option<f32>,
    height: Option<f32>,
    flags: u32,
}

impl Style {
    /// Returns the tag's user-agent style and presentational attributes.
    pub(super) fn from_tag(tag: &Tag) -> Self {
        let mut style = Self::default();
        let color = |attribute| {
            tag.get(attribute).filter(|value| !value.is_empty()).map(parse_attribute_color)
        };
        match &*tag.name {
            "a" if tag.get(Attribute::Href).is_some() => style.color = Some(Color::Unknown),
            "font" => {
                style.color = color(Attribute::Color);
                style.font_size =
                    tag.get(Attribute::Size).map(|_| Length::Pixels(DEFAULT_FONT_PIXELS));
            }
            "body" | "table" | "tbody" | "thead" | "tr" | "td" | "th" | "marquee" => {
                style.color = color(Attribute::Text).filter(|_| tag.name == "body");
                style.background = color(Attribute::BackgroundColor);
                style.set(Property::StyleFlag(
                    StyleFlag::BackgroundImage,
                    tag.get(Attribute::Background).is_some(),
                ));
            }
            "button" | "input" | "select" | "textarea" => {
                style.display = (tag.name == "button").then_some(Display::Cell);
                style.color = Some(Color::Unknown);
                style.font_size = Some(Length::Pixels(DEFAULT_FONT_PIXELS));
            }
            "img" | "image" => {
                let parse_pixels =
                    |attribute| tag.get(attribute)?.trim_end_matches("px").parse().ok();
                style.width = parse_pixels(Attribute::Width);
                style.height = parse_pixels(Attribute::Height);
            }
            "pre" | "xmp" | "plaintext" => {
                style.set(Property::StyleFlag(StyleFlag::PreservesNewlines, true))
            }
            // Outlook's vector shapes are painted behind their text.
            name if name.starts_with("v:") => style.background = Some(Color::Unknown),
            _ => {}
        }
        if tag.get(Attribute::Hidden).is_some() {
            style.display = Some(Display::None);
        }
        style
    }

    pub(super) fn set(&mut self, property: Property) {
        match property {
            Property::Display(display) => self.display = Some(display),
            Property::Visible(visible) => self.visible = Some(visible),
            Property::FontSize(size) => self.font_size = Some(size),
            Property::Color(color) => self.color = Some(color),
            Property::Background(color) => self.background = Some(color),
            Property::Width(pixels) => self.width = Some(pixels),
            Property::MaxWidth(pixels) => self.max_width = Some(pixels),
            Property::Height(pixels) => self.height = Some(pixels),
            Property::StyleFlag(flag, on) => {
                self.flags = self.flags & !(1 << flag as u32) | u32::from(on) << flag as u32;
            }
        }
    }

    fn any(&self, flags: &[StyleFlag]) -> bool {
        flags.iter().any(|&flag| self.flags >> flag as u32 & 1 == 1)
    }

    /// Whether an image with this style is a tracking pixel or a spacer.
    pub(super) fn is_tracking_pixel(&self) -> bool {
        self.is_tiny()
            || [self.width, self.height]
                .into_iter()
                .flatten()
                .any(|pixels| pixels <= MAX_SPACER_PIXELS)
    }

    pub(super) fn is_large_image(&self) -> bool {
        // A responsive image has `width:100%` and a `max-width` in pixels.
        let width = [self.width, self.max_width].into_iter().flatten().reduce(f32::min);
        match (width, self.height) {
            (Some(width), Some(height)) => {
                width >= LARGE_IMAGE_WIDTH_PIXELS && height >= LARGE_IMAGE_HEIGHT_PIXELS
            }
            (Some(pixels), None) | (None, Some(pixels)) => pixels >= LARGE_IMAGE_SIDE_PIXELS,
            (None, None) => false,
        }
    }

    /// Whether the width or height is zero or nearly so.
    fn is_tiny(&self) -> bool {
        self.any(&[StyleFlag::NoHeight, StyleFlag::NoMaxHeight])
            || self.any(&[StyleFlag::NoWidth, StyleFlag::NoMaxWidth])
                && !self.any(&[StyleFlag::MinimumWidth])
    }

    pub(super) fn has_background_image(&self) -> bool {
        self.any(&[StyleFlag::BackgroundImage])
    }

    /// The white space that the element's edges make.
    pub(super) fn gap(&self, role: Role) -> Gap {
        match (self.display, role) {
            (Some(Display::Inline), _) => Gap::None,
            (Some(Display::InlineBlock), role)
                if role.is_inline() && !self.any(&[StyleFlag::HorizontalPadding]) =>
            {
                Gap::None
            }
            (Some(Display::InlineBlock | Display::Cell), _) | (None, Role::Cell) => Gap::Space,
            (_, Role::Paragraph) => Gap::Paragraph,
            (Some(Display::Block), _) | (_, Role::Block | Role::Table | Role::Row) => Gap::Line,
            _ => Gap::None,
        }
    }

    /// Whether the element and its subtree are invisible, whatever the descendants' styles.
    fn is_removed(&self, role: Role) -> bool {
        // Sizes do nothing to inline text, and a table grows to fit its content.
        let has_box = match self.display {
            Some(display) => matches!(display, Display::Block | Display::InlineBlock),
            None => {
                matches!(role, Role::Block | Role::Paragraph) || self.any(&[StyleFlag::OutOfFlow])
            }
        };
        self.display == Some(Display::None)
            || self.any(&[StyleFlag::Transparent, StyleFlag::Filtered, StyleFlag::ClipPath])
            || self.any(&[StyleFlag::OffscreenLeftMargin, StyleFlag::Zoomed])
            || has_box && self.any(&[StyleFlag::Transformed, StyleFlag::Scaled])
            || has_box && self.any(&[StyleFlag::ContentHidden, StyleFlag::OffscreenTopMargin])
            || has_box
                && self.is_tiny()
                && self.any(&[StyleFlag::OverflowHidden])
                && !self.any(&[StyleFlag::VerticalSpace])
            || !role.is_inline() && self.any(&[StyleFlag::OffscreenIndent])
            || self.any(&[StyleFlag::Positioned])
                && self.any(&[
                    StyleFlag::OffscreenLeft,
                    StyleFlag::OffscreenRight,
                    StyleFlag::OffscreenTop,
                ])
            || self.any(&[StyleFlag::OutOfFlow]) && self.any(&[StyleFlag::Clipped])
    }
}

/// The inherited values that decide whether text is visible.
#[derive(Debug, Clone, Copy)]
pub(super) struct ComputedStyle {
    /// Inside code or a title.
    pub(super) unrendered: bool,
    /// It generates no visible box.
    pub(super) removed: bool,
    pub(super) preserves_newlines: bool,
    visible: bool,
    font_pixels: f32,
    color: Color,
    background: Color,
}

impl ComputedStyle {
    pub(super) const INITIAL: Self = Self {
        unrendered: false,
        removed: false,
        preserves_newlines: false,
        visible: true,
        font_pixels: DEFAULT_FONT_PIXELS,
        color: Color::Rgb([0; 3]),
        background: Color::Rgb([255; 3]),
    };

    pub(super) fn child(self, style: &Style, role: Role) -> Self {
        Self {
            unrendered: self.unrendered || role == Role::Unrendered,
            removed: self.removed || role == Role::Unrendered || style.is_removed(role),
            preserves_newlines: self.preserves_newlines
                || style.any(&[StyleFlag::PreservesNewlines]),
            visible: style.visible.unwrap_or(self.visible),
            font_pixels: match style.font_size {
                Some(Length::Pixels(pixels)) => pixels,
                Some(Length::Relative(fraction)) => fraction * self.font_pixels,
                None => self.font_pixels,
            },
            color: style.color.unwrap_or(self.color),
            background: match style.background {
                _ if style.any(&[StyleFlag::BackgroundImage, StyleFlag::TextShadow]) => {
                    Color::Unknown
                }
                // It may lie over anything.
                None | Some(Color::Transparent) if style.any(&[StyleFlag::OutOfFlow]) => {
                    Color::Unknown
                }
                None | Some(Color::Transparent) => self.background,
                Some(color) => color,
            },
        }
    }

    pub(super) fn is_visible(&self) -> bool {
        !self.removed && self.visible
    }

    pub(super) fn is_legible_size(&self) -> bool {
        self.font_pixels >= MIN_LEGIBLE_FONT_PIXELS
    }

    pub(super) fn is_text_visible(&self) -> bool {
        let matches_background = match (self.color, self.background) {
            (Color::Transparent, background) => background != Color::Unknown,
            (Color::Rgb(text), Color::Rgb(background)) => text
                .iter()
                .zip(background)
                .all(|(a, b)| a.abs_diff(b) <= MAX_INVISIBLE_COLOR_DIFFERENCE),
            _ => false,
        };
        self.is_visible() && self.is_legible_size() && !matches_background
    }
}
