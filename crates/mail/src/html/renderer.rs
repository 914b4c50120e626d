//! Turns tags and text into the text that a client displays.

use url::Url;

use super::cascade::Cascade;
use super::stack::{BODY_INDEX, Element, HTML_INDEX, Stack};
use super::style::Style;
use super::stylesheet::{Stylesheet, View};
use super::tag::{Attribute, Role, Tag};
use crate::budget::Budget;
use crate::text::{Anchor, Gap, Text};
use crate::{Limit, MailError};

/// Shorter `alt` text of a linked image is the label of a logo or an icon.
const MIN_LINKED_ALT_WORDS: usize = 4;
const MIN_UNLINKED_ALT_WORDS: usize = 8;
/// An end tag that overlaps more elements than this is ignored, which keeps the work linear.
const MAX_OVERLAP: usize = 16;
const HEADINGS: [&str; 6] = ["h1", "h2", "h3", "h4", "h5", "h6"];

/// The link that is being read.
struct OpenLink {
    target: String,
    start: usize,
    visible: bool,
}

pub(super) struct Renderer<'a> {
    cascade: Cascade<'a>,
    text: &'a mut Text,
    budget: &'a mut Budget,
    stack: Stack,
    link: Option<OpenLink>,
    base: Option<Url>,
    /// The stack indices of `<html>` and `<body>`, until their first start tags.
    implied_roots: Vec<usize>,
}

impl<'a> Renderer<'a> {
    pub(super) fn new(
        stylesheet: &'a Stylesheet,
        view: View,
        text: &'a mut Text,
        budget: &'a mut Budget,
    ) -> Result<Self, MailError> {
        let mut renderer = Self {
            cascade: Cascade::new(stylesheet, view),
            text,
            budget,
            stack: Stack::new(),
            link: None,
            base: None,
            implied_roots: vec![HTML_INDEX, BODY_INDEX],
        };
        renderer.restyle_root(HTML_INDEX, &Tag::implied("html"))?;
        renderer.restyle_root(BODY_INDEX, &Tag::implied("body"))?;
        Ok(renderer)
    }

    pub(super) fn set_doctype(&mut self) {
        self.cascade.has_doctype = true;
    }

    fn restyle_root(&mut self, index: usize, tag: &Tag) -> Result<(), MailError> {
        let cascaded =
            self.cascade.resolve(tag, Role::Root, &self.stack, index - 1, self.budget)?;
        if cascaded.style.has_background_image()
            && tag.get(Attribute::Background).or(tag.get(Attribute::Style)).is_some()
        {
            self.text.push_image();
        }
        self.stack.restyle(index, cascaded);
        Ok(())
    }

    pub(super) fn start_tag(&mut self, tag: &Tag, is_self_closing: bool) -> Result<(), MailError> {
        let name = &*tag.name;
        let role = match Role::from_name(name) {
            Role::Ignored => return Ok(()),
            role if role.is_in_table() && !self.stack.is_in_table() => return Ok(()),
            Role::Root => {
                let index = if name == "html" { HTML_INDEX } else { BODY_INDEX };
                if self.implied_roots.contains(&index) {
                    self.implied_roots.retain(|&root| root != index);
                    return self.restyle_root(index, tag);
                }
                // A second `<body>`, as in a quoted message, must not block the end tags around it.
                Role::Inline
            }
            // Outlook does not display Office's document properties.
            _ if name == "xml" && self.cascade.view == View::Other => Role::Unrendered,
            role => role,
        };
        if name == "a" {
            self.end_tag("a")?;
        }
        if let Some(index) = self.stack.find_implicitly_closed(name, role) {
            self.close_from(index)?;
        }
        if role.is_inline() {
            self.stack.reconstruct_formatting();
        }
        match (role, self.stack.top().role) {
            (Role::Row, Role::Table) => self.start_tag(&Tag::implied("tbody"), false)?,
            (Role::Cell, Role::Table | Role::RowGroup) if name != "caption" => {
                self.start_tag(&Tag::implied("tr"), false)?
            }
            _ => {}
        }
        let parent = self.stack.find_parent(role);
        let cascaded = self.cascade.resolve(tag, role, &self.stack, parent, self.budget)?;
        let style = cascaded.style;
        if role == Role::Void {
            return self.render_void_element(tag, &style);
        }
        // Outlook draws a button as a VML shape with an `href`.
        if let Some(href) = tag.get(Attribute::Href).filter(|_| name.starts_with("v:"))
            && !self.stack.top().computed.removed
        {
            self.push_bare_link(href)?;
        }
        // In foreign content, such as `<o:p/>` or SVG, a self-closing tag has no content.
        if is_self_closing && (name.contains(':') || self.stack.find("svg").is_some()) {
            return Ok(());
        }
        self.stack.push(name, role, cascaded);
        Limit::HtmlDepth.check(self.stack.depth())?;
        let computed = self.stack.top().computed;
        if !computed.removed {
            self.text.gap(style.gap(role));
        }
        if style.has_background_image() && computed.is_visible() {
            self.text.push_image();
        }
        match (name, tag.get(Attribute::Href), tag.get(Attribute::Action)) {
            ("a", Some(href), _) => self.link = self.open_link(href),
            ("form", _, Some(action)) if !computed.removed => self.push_bare_link(action)?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn end_tag(&mut self, name: &str) -> Result<(), MailError> {
        let role = Role::from_name(name);
        if role == Role::Formatting {
            self.stack.reconstruct_formatting();
        }
        let names = if HEADINGS.contains(&name) { &HEADINGS[..] } else { &[name] };
        match (role, self.stack.find_in_scope(names)) {
            (Role::Root, _) => {}
            (Role::Inline, Some(index)) if self.stack.has_block_inside(index) => {}
            (Role::Formatting, Some(index)) => self.close_overlapping(index),
            (_, Some(index)) => self.close_from(index)?,
            (_, None) if self.stack.top().computed.removed => {}
            (_, None) if name == "br" => self.text.line_break(),
            (_, None) if name == "p" => self.text.gap(Gap::Paragraph),
            (_, None) => {}
        }
        self.end_link(name == "a")
    }

    pub(super) fn push_characters(&mut self, characters: &str) -> Result<(), MailError> {
        if !characters.trim_ascii().is_empty() {
            self.stack.reconstruct_formatting();
        }
        let computed = self.stack.get(self.stack.find_parent(Role::Inline)).computed;
        if computed.is_text_visible() {
            if computed.preserves_newlines {
                self.text.push_lines(characters)
            } else {
                self.text.push_flowing(characters)
            }
        } else if !computed.unrendered {
            let hidden = characters.chars().filter(|character| character.is_alphanumeric()).count();
            if hidden > 0 {
                self.text.counts_at_end().hidden_characters += hidden;
            }
            // Text in the color of the page still has a width, so it separates words.
            if !computed.removed && computed.is_legible_size() {
                self.text.gap(Gap::Space);
            }
        }
        Limit::HtmlDepth.check(self.stack.depth())
    }

    /// Closes the open elements. Returns whether [`View::Other`] displays an element that is hidden.
    pub(super) fn finish(mut self) -> Result<bool, MailError> {
        self.close_from(BODY_INDEX + 1)?;
        Ok(self.cascade.has_conditional_content)
    }

    fn close_from(&mut self, index: usize) -> Result<(), MailError> {
        while let Some(element) = self.stack.pop_from(index) {
            if !element.computed.removed {
                self.text.gap(element.cascaded.style.gap(element.role));
            }
            self.stack.suspend_formatting(element);
        }
        self.end_link(false)
    }

    /// In `<font><div>a</font>b</div>` the font ends, and the block continues without it.
    fn close_overlapping(&mut self, index: usize) {
        if self.stack.len() - index > MAX_OVERLAP {
            return;
        }
        let inside: Vec<Element> = std::iter::from_fn(|| self.stack.pop_from(index + 1)).collect();
        if let Some(element) =
            self.stack.pop_from(index).filter(|element| !element.computed.removed)
        {
            self.text.gap(element.cascaded.style.gap(element.role));
        }
        for element in inside.into_iter().rev().filter(|element| element.role != Role::Inline) {
            self.stack.reopen(element);
        }
    }

    fn render_void_element(&mut self, tag: &Tag, style: &Style) -> Result<(), MailError> {
        let computed =
            self.stack.get(self.stack.find_parent(Role::Void)).computed.child(style, Role::Void);
        match (&*tag.name, tag.get(Attribute::Href)) {
            ("base", Some(href)) if self.base.is_none() && href.len() <= 2048 => {
                self.base = Url::parse(href).ok()
            }
            // A page's script may uncover the box in a second step.
            ("input", _) if tag.is(Attribute::Type, "password") => {
                self.text.counts_at_end().password_field = true
            }
            _ if computed.removed => {}
            ("br", _) => self.text.line_break(),
            ("hr", _) => self.text.gap(Gap::Paragraph),
            ("area", Some(href)) => self.push_bare_link(href)?,
            ("img" | "image", _) if computed.is_visible() && !style.is_tracking_pixel() => {
                self.render_image(tag, style)
            }
            ("input", _) if !tag.is(Attribute::Type, "hidden") => {
                self.text.gap(Gap::Space);
                if computed.is_text_visible()
                    && (tag.is(Attribute::Type, "submit") || tag.is(Attribute::Type, "button"))
                {
                    self.text.push_flowing(tag.get(Attribute::Value).unwrap_or_default());
                    self.text.gap(Gap::Space);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn render_image(&mut self, tag: &Tag, style: &Style) {
        self.text.push_image();
        self.text.counts_at_end().has_large_image |= style.is_large_image();
        // A client that blocks or cannot load the image displays its `alt` text instead.
        let min_words =
            if self.link.is_some() { MIN_LINKED_ALT_WORDS } else { MIN_UNLINKED_ALT_WORDS };
        if let Some(alt) =
            tag.get(Attribute::Alt).filter(|alt| alt.split_whitespace().count() >= min_words)
        {
            let mut text = Text::default();
            text.push_flowing(alt);
            self.text.push_conditional(text);
        }
    }

    fn open_link(&self, href: &str) -> Option<OpenLink> {
        // Browsers drop these from the middle of an address.
        let mut target = href.replace(char::is_control, "");
        if target.is_empty() || target.starts_with('#') {
            return None;
        }
        if let Some(base) = self.base.as_ref().filter(|_| Url::parse(&target).is_err()) {
            target = base.join(&target).map_or(target, String::from);
        }
        Some(OpenLink {
            target,
            start: self.text.len(),
            visible: self.stack.top().computed.is_visible(),
        })
    }

    /// Ends the link at its end tag or with its element. One that is hidden is left out.
    fn end_link(&mut self, at_end_tag: bool) -> Result<(), MailError> {
        match self.link.take_if(|_| at_end_tag || self.stack.find("a").is_none()) {
            Some(link) if link.visible || self.text.len() > link.start => self.push_link(link),
            _ => Ok(()),
        }
    }

    fn push_bare_link(&mut self, href: &str) -> Result<(), MailError> {
        self.open_link(href).map_or(Ok(()), |link| self.push_link(link))
    }

    fn push_link(&mut self, link: OpenLink) -> Result<(), MailError> {
        self.budget.count_unpacked(link.target.len())?;
        self.text.anchors.push(Anchor { span: link.start..self.text.len(), target: link.target });
        self.budget.count_link()
    }
}
