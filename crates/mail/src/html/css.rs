//! CSS property values, reduced to those that can hide text or show it again.

use cssparser::color::{parse_hash_color, parse_named_color};
use cssparser::{ParseError, Parser, Token, match_ignore_ascii_case};

pub(super) const DEFAULT_FONT_PIXELS: f32 = 16.0;
/// Anything moved this far left or up is off the page. Centred layouts have smaller negative margins.
const OFFSCREEN_MARGIN_PIXELS: f32 = 900.0;
/// A positioned box is off screen at a smaller offset.
const OFFSCREEN_POSITION_PIXELS: f32 = 500.0;
/// A lower opacity or scale is invisible.
const MIN_VISIBLE_FRACTION: f32 = 0.06;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Color {
    Rgb([u8; 3]),
    Transparent,
    /// An image, or a notation that is not understood. Nothing is hidden by it or on it.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Length {
    Pixels(f32),
    /// A multiple of the parent's.
    Relative(f32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Display {
    None,
    Inline,
    InlineBlock,
    Block,
    Cell,
}

/// A property that hides an element outright, or does so together with another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum StyleFlag {
    Transparent,
    Filtered,
    ContentHidden,
    Zoomed,
    Scaled,
    NoHeight,
    NoMaxHeight,
    NoWidth,
    NoMaxWidth,
    /// A minimum height or padding, which gives the box a size whatever the height.
    VerticalSpace,
    MinimumWidth,
    /// Padding at the sides, which separates it from its neighbours.
    HorizontalPadding,
    /// A shadow, which makes text visible whatever its color.
    TextShadow,
    OverflowHidden,
    Positioned,
    OutOfFlow,
    OffscreenLeft,
    OffscreenRight,
    OffscreenTop,
    OffscreenLeftMargin,
    OffscreenTopMargin,
    OffscreenIndent,
    Clipped,
    ClipPath,
    Transformed,
    BackgroundImage,
    PreservesNewlines,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Property {
    Display(Display),
    Visible(bool),
    FontSize(Length),
    Color(Color),
    Background(Color),
    /// A declared width in pixels.
    Width(f32),
    MaxWidth(f32),
    /// A declared height in pixels.
    Height(f32),
    StyleFlag(StyleFlag, bool),
}

impl Property {
    /// Returns the property for a rule that may not apply, which can show text but not hide any.
    pub(super) fn to_non_hiding(self) -> Option<Self> {
        match self {
            Self::Display(Display::None) | Self::Visible(false) => None,
            Self::FontSize(Length::Pixels(size)) if size >= DEFAULT_FONT_PIXELS / 2.0 => Some(self),
            Self::FontSize(_) | Self::Width(_) | Self::MaxWidth(_) | Self::Height(_) => None,
            Self::Color(_) => Some(Self::Color(Color::Unknown)),
            Self::Background(_) => Some(Self::Background(Color::Unknown)),
            Self::StyleFlag(flag, on) => {
                use StyleFlag::{BackgroundImage, MinimumWidth, TextShadow, VerticalSpace};
                (on == matches!(flag, BackgroundImage | VerticalSpace | MinimumWidth | TextShadow))
                    .then_some(self)
            }
            Self::Display(_) | Self::Visible(true) => Some(self),
        }
    }
}

/// One component of a value.
#[derive(Debug, Clone, Copy)]
enum Component<'a> {
    Keyword(&'a str),
    Length(Length),
    Number(f32),
    Color(Color),
    Image,
    /// A function, and whether its numbers collapse the element.
    Function {
        collapses: bool,
    },
}

/// Calls `set` with each [`Property`] that the value in `parser` gives to the CSS property `name`.
pub(super) fn parse_property(name: &str, parser: &mut Parser, set: &mut dyn FnMut(Property)) {
    let mut flag = |flag, test: fn(Component) -> bool| {
        visit_next_component(parser, |value| set(Property::StyleFlag(flag, test(value))));
    };
    match_ignore_ascii_case! { name,
        "opacity" => flag(StyleFlag::Transparent, is_near_zero),
        "filter" => flag(StyleFlag::Filtered, collapses),
        "scale" => flag(StyleFlag::Scaled, is_near_zero),
        // A zoom of 0 counts as 1.
        "zoom" => flag(StyleFlag::Zoomed, |value| {
            is_near_zero(value) && matches!(value, Component::Number(fraction) | Component::Length(Length::Relative(fraction)) if fraction > 0.0)
        }),
        "content-visibility" => flag(StyleFlag::ContentHidden, |value| is_keyword(value, &["hidden"])),
        "text-shadow" => flag(StyleFlag::TextShadow, |value| !is_keyword(value, &["none"])),
        "min-width" => flag(StyleFlag::MinimumWidth, |value| !is_tiny(value)),
        "padding" => {
            let [_, right, bottom, left] = test_sides(parser, |value| !is_tiny(value));
            set(Property::StyleFlag(StyleFlag::VerticalSpace, bottom));
            set(Property::StyleFlag(StyleFlag::HorizontalPadding, left || right));
        },
        "margin" => {
            let [top, _, _, left] = test_sides(parser, is_offscreen_margin);
            set(Property::StyleFlag(StyleFlag::OffscreenTopMargin, top));
            set(Property::StyleFlag(StyleFlag::OffscreenLeftMargin, left));
        },
        "height" => parse_size(parser, StyleFlag::NoHeight, Property::Height, set),
        "max-height" => flag(StyleFlag::NoMaxHeight, is_tiny),
        "width" => parse_size(parser, StyleFlag::NoWidth, Property::Width, set),
        "max-width" => parse_size(parser, StyleFlag::NoMaxWidth, Property::MaxWidth, set),
        "min-height" | "padding-bottom" => flag(StyleFlag::VerticalSpace, |value| !is_tiny(value)),
        "overflow" | "overflow-x" | "overflow-y" => {
            flag(StyleFlag::OverflowHidden, |value| is_keyword(value, &["hidden", "clip", "auto", "scroll"]));
        },
        "left" => flag(StyleFlag::OffscreenLeft, is_offscreen_position),
        "right" => flag(StyleFlag::OffscreenRight, is_offscreen_position),
        "top" => flag(StyleFlag::OffscreenTop, |value| to_pixels(value).is_some_and(|pixels| pixels <= -OFFSCREEN_POSITION_PIXELS)),
        "margin-top" => flag(StyleFlag::OffscreenTopMargin, is_offscreen_margin),
        "margin-left" => flag(StyleFlag::OffscreenLeftMargin, is_offscreen_margin),
        "text-indent" => flag(StyleFlag::OffscreenIndent, is_offscreen_margin),
        "clip" => flag(StyleFlag::Clipped, collapses),
        "clip-path" => flag(StyleFlag::ClipPath, collapses),
        "transform" => flag(StyleFlag::Transformed, collapses),
        "background-image" => flag(StyleFlag::BackgroundImage, |value| !is_keyword(value, &["none"])),
        "white-space" => flag(StyleFlag::PreservesNewlines, |value| is_keyword(value, &["pre", "pre-wrap", "pre-line"])),
        "position" => {
            visit_next_component(parser, |value| {
                set(Property::StyleFlag(StyleFlag::Positioned, is_keyword(value, &["absolute", "fixed", "relative"])));
                set(Property::StyleFlag(StyleFlag::OutOfFlow, is_keyword(value, &["absolute", "fixed"])));
            });
        },
        "display" => { visit_next_component(parser, |value| to_display(value).map(Property::Display).into_iter().for_each(set)); },
        "visibility" => {
            visit_next_component(parser, |value| if !is_keyword(value, &["inherit"]) {
                set(Property::Visible(!is_keyword(value, &["hidden", "collapse"])));
            });
        },
        "font-size" => { visit_next_component(parser, |value| set(Property::FontSize(to_font_size(value)))); },
        "font" => {
            // The size is the first length; a bare number other than 0 is a weight.
            let is_size = |value: Component| matches!(value, Component::Length(_) | Component::Number(0.0));
            let mut size = None;
            while size.is_none() && visit_next_component(parser, |value| size = is_size(value).then(|| to_font_size(value))) {}
            set(Property::FontSize(size.unwrap_or(Length::Pixels(DEFAULT_FONT_PIXELS))));
        },
        "color" | "-webkit-text-fill-color" => {
            visit_next_component(parser, |value| if !is_keyword(value, &["inherit", "currentcolor"]) {
                set(Property::Color(to_color(value).unwrap_or(Color::Unknown)));
            });
        },
        "background" | "background-color" => {
            while visit_next_component(parser, |value| match value {
                Component::Image | Component::Function { .. } => set(Property::StyleFlag(StyleFlag::BackgroundImage, true)),
                _ if is_keyword(value, &["none"]) => set(Property::Background(Color::Transparent)),
                _ => to_color(value).map(Property::Background).into_iter().for_each(&mut *set),
            }) {}
        },
        _ => {},
    }
}

fn parse_size(
    parser: &mut Parser,
    zero_flag: StyleFlag,
    to_property: fn(f32) -> Property,
    set: &mut dyn FnMut(Property),
) {
    visit_next_component(parser, |value| {
        set(Property::StyleFlag(zero_flag, is_tiny(value)));
        if let Component::Length(Length::Pixels(pixels)) = value {
            set(to_property(pixels));
        }
    });
}

/// Calls `visit` with the next component. Returns false at the end of the value.
fn visit_next_component(parser: &mut Parser, visit: impl FnOnce(Component)) -> bool {
    let Ok(token) = parser.next().cloned() else { return false };
    visit(match &token {
        Token::Ident(word) => Component::Keyword(word),
        Token::Number { value, .. } => Component::Number(*value),
        Token::Percentage { unit_value, .. } => Component::Length(Length::Relative(*unit_value)),
        Token::Dimension { value, unit, .. } => Component::Length(to_length(*value, unit)),
        Token::Hash(digits) | Token::IDHash(digits) => {
            Component::Color(parse_hex_color(digits).unwrap_or(Color::Unknown))
        }
        Token::UnquotedUrl(_) | Token::BadUrl(_) => Component::Image,
        Token::Function(name) => parse_function(name, parser),
        _ => Component::Keyword(""),
    });
    true
}

/// Whether `test` holds at the top, right, bottom and left of a value with one to four components.
fn test_sides(parser: &mut Parser, test: fn(Component) -> bool) -> [bool; 4] {
    let mut next = |default| {
        let mut result = default;
        visit_next_component(parser, |value| result = test(value));
        result
    };
    let top = next(false);
    let right = next(top);
    [top, right, next(top), next(right)]
}

fn parse_function(name: &str, parser: &mut Parser) -> Component<'static> {
    // Each number, and whether it is a percentage.
    let mut numbers = Vec::new();
    let _ = parser.parse_nested_block(|parser| {
        while let Ok(token) = parser.next() {
            match token {
                // The value of a nested function or block is unknown, so it is not zero.
                Token::Function(_) | Token::ParenthesisBlock => numbers.push((f32::NAN, false)),
                Token::Number { value, .. } | Token::Dimension { value, .. } => {
                    numbers.push((*value, false))
                }
                Token::Percentage { unit_value, .. } => numbers.push((*unit_value, true)),
                _ => {}
            }
        }
        Ok::<_, ParseError<()>>(())
    });
    let channel = |(value, is_percentage): (f32, bool)| {
        (if is_percentage { value * 255.0 } else { value }) as u8
    };
    let all_within =
        |max: f32| !numbers.is_empty() && numbers.iter().all(|(value, _)| value.abs() <= max);
    let collapses = match_ignore_ascii_case! { name,
        "rgb" | "rgba" | "hsl" | "hsla" => {
            let solid = match numbers[..] {
                _ if numbers.iter().any(|(value, _)| value.is_nan()) => Color::Unknown,
                [red, green, blue, ..] if name.starts_with(['r', 'R']) => Color::Rgb([red, green, blue].map(channel)),
                // Of hues, only the greys are understood.
                [_, (0.0, _), light @ (_, true), ..] | [_, _, light @ (0.0 | 1.0, true), ..] => Color::Rgb([channel(light); 3]),
                _ => Color::Unknown,
            };
            return Component::Color(with_alpha(solid, numbers.get(3).map_or(1.0, |(alpha, _)| *alpha)));
        },
        "scale" | "scalex" | "scaley" | "circle" | "polygon" | "opacity" => all_within(MIN_VISIBLE_FRACTION),
        "calc" | "min" | "max" | "clamp" if all_within(0.0) => return Component::Number(0.0),
        "rect" => all_within(1.0),
        "inset" => matches!(numbers[..], [(0.5.., true)]) || numbers.contains(&(1.0, true)),
        "translate" | "translatex" | "translatey" => numbers.iter().any(|(value, _)| *value <= -OFFSCREEN_POSITION_PIXELS),
        _ => false,
    };
    Component::Function { collapses }
}

pub(super) fn to_length(value: f32, unit: &str) -> Length {
    Length::Pixels(
        value
            * match_ignore_ascii_case! { unit,
                "em" => return Length::Relative(value),
                "ex" | "ch" => return Length::Relative(value / 2.0),
                "px" => 1.0,
                "pt" => 4.0 / 3.0,
                "mm" => 3.8,
                "cm" => 38.0,
                "in" => 96.0,
                _ => DEFAULT_FONT_PIXELS,
            },
    )
}

fn is_keyword(value: Component, words: &[&str]) -> bool {
    matches!(value, Component::Keyword(word) if words.iter().any(|candidate| word.eq_ignore_ascii_case(candidate)))
}

fn to_pixels(value: Component) -> Option<f32> {
    match value {
        Component::Number(pixels) | Component::Length(Length::Pixels(pixels)) => Some(pixels),
        Component::Length(Length::Relative(fraction)) => Some(fraction * DEFAULT_FONT_PIXELS),
        _ => None,
    }
}

fn is_tiny(value: Component) -> bool {
    match value {
        Component::Length(Length::Relative(fraction)) => fraction == 0.0,
        _ => to_pixels(value).is_some_and(|pixels| pixels <= 2.0),
    }
}

fn is_offscreen_margin(value: Component) -> bool {
    to_pixels(value).is_some_and(|pixels| pixels <= -OFFSCREEN_MARGIN_PIXELS)
}

/// Off the edge that it is measured from, or far beyond the other one.
fn is_offscreen_position(value: Component) -> bool {
    to_pixels(value).is_some_and(|pixels| {
        !(-OFFSCREEN_POSITION_PIXELS..3.0 * OFFSCREEN_MARGIN_PIXELS).contains(&pixels)
    })
}

fn is_near_zero(value: Component) -> bool {
    matches!(value, Component::Number(fraction) | Component::Length(Length::Relative(fraction)) if fraction.abs() < MIN_VISIBLE_FRACTION)
}

fn collapses(value: Component) -> bool {
    matches!(value, Component::Function { collapses: true })
}

fn to_display(value: Component) -> Option<Display> {
    let Component::Keyword(word) = value else { return None };
    Some(match_ignore_ascii_case! { word,
        "none" => Display::None,
        "inline" | "contents" | "initial" | "unset" => Display::Inline,
        "inline-block" | "inline-flex" | "inline-table" => Display::InlineBlock,
        "table-cell" => Display::Cell,
        "block" | "flex" | "grid" | "list-item" | "table" | "table-row" | "flow-root" | "inherit" => Display::Block,
        _ => return None,
    })
}

fn to_font_size(value: Component) -> Length {
    match value {
        Component::Length(length) => length,
        Component::Number(0.0) => Length::Pixels(0.0),
        _ if is_keyword(value, &["inherit", "larger", "smaller", "unset"]) => Length::Relative(1.0),
        _ => Length::Pixels(DEFAULT_FONT_PIXELS),
    }
}

fn to_color(value: Component) -> Option<Color> {
    match value {
        Component::Color(color) => Some(color),
        Component::Keyword(word) => parse_color_keyword(word),
        _ => None,
    }
}

fn parse_color_keyword(word: &str) -> Option<Color> {
    if word.eq_ignore_ascii_case("transparent") {
        return Some(Color::Transparent);
    }
    parse_named_color(word).ok().map(|rgb| Color::Rgb(rgb.into()))
}

fn parse_hex_color(digits: &str) -> Option<Color> {
    let (red, green, blue, alpha) = parse_hash_color(digits.as_bytes()).ok()?;
    Some(with_alpha(Color::Rgb([red, green, blue]), alpha))
}

/// A translucent color blends with its background, so its result is unknown.
fn with_alpha(solid: Color, alpha: f32) -> Color {
    match alpha {
        ..MIN_VISIBLE_FRACTION => Color::Transparent,
        0.9.. => solid,
        _ => Color::Unknown,
    }
}

/// The color of an attribute such as `bgcolor`, where the `#` is optional.
pub(super) fn parse_attribute_color(value: &str) -> Color {
    let digits = value.trim_start_matches('#');
    let hex = || matches!(digits.len(), 3 | 6).then(|| parse_hex_color(digits)).flatten();
    parse_color_keyword(value)
        .filter(|&color| color != Color::Transparent)
        .or_else(hex)
        .unwrap_or(Color::Unknown)
}
