//! The CSS cascade: presentational attributes, rules, the `style` attribute, then `!important`.

use std::ops::Range;
use std::rc::Rc;

use cssparser::Parser;
use foldhash::HashMap;

use super::css::{self, DEFAULT_FONT_PIXELS, Length, Property};
use super::declaration::{self, Declaration, DeclaredValue, RawDeclaration};
use super::stack::Stack;
use super::style::{Cascaded, Style};
use super::stylesheet::{Key, Stylesheet, View};
use super::tag::{Attribute, Role, Tag};
use crate::budget::Budget;
use crate::{Limit, MailError};

/// The cache of `style` attributes is cleared when it has this many entries.
const MAX_CACHED_STYLES: usize = 1024;

pub(super) struct Cascade<'a> {
    stylesheet: &'a Stylesheet,
    pub(super) view: View,
    /// Without a doctype, a table does not inherit its font size.
    pub(super) has_doctype: bool,
    /// Whether an element is hidden in [`View::Desktop`] but not in [`View::Other`].
    pub(super) has_conditional_content: bool,
    /// For each `style` attribute, its range of `inline_declarations`. Templates repeat a few.
    inline_styles: HashMap<String, Range<usize>>,
    inline_declarations: Vec<Declaration>,
    /// The declarations of the current element, weakest first.
    declarations: Vec<Declaration>,
    key_buffer: String,
}

/// An element whose style is being resolved.
struct Subject<'a> {
    tag: &'a Tag,
    role: Role,
    keys: &'a [Key],
    stack: &'a Stack,
    parent: usize,
}

impl<'a> Cascade<'a> {
    pub(super) fn new(stylesheet: &'a Stylesheet, view: View) -> Self {
        Self {
            stylesheet,
            view,
            has_doctype: false,
            has_conditional_content: false,
            inline_styles: HashMap::default(),
            inline_declarations: Vec::new(),
            declarations: Vec::new(),
            key_buffer: String::new(),
        }
    }

    /// Returns the style of `tag` as a child of the element at index `parent` of `stack`.
    pub(super) fn resolve(
        &mut self,
        tag: &Tag,
        role: Role,
        stack: &Stack,
        parent: usize,
        budget: &mut Budget,
    ) -> Result<Cascaded, MailError> {
        let keys = self.collect_keys(tag);
        let subject = Subject { tag, role, keys: &keys, stack, parent };
        let work = &mut budget.style_work;
        let cascaded = self.resolve_in_view(&subject, self.view, work);

        let is_deferred =
            |declaration: &Declaration| matches!(declaration.value, DeclaredValue::Deferred(_));
        let inherited = stack.get(parent).computed;
        if self.view == View::Desktop
            && !self.has_conditional_content
            && !inherited.removed
            && (self.stylesheet.is_view_dependent || self.declarations.iter().any(is_deferred))
            && let desktop = inherited.child(&cascaded.style, role)
            && !desktop.is_text_visible()
        {
            let other =
                inherited.child(&self.resolve_in_view(&subject, View::Other, work).style, role);
            self.has_conditional_content =
                other.is_text_visible() || desktop.removed && !other.removed;
        }
        Limit::StyleWork.check(*work)?;
        Ok(Cascaded { keys, ..cascaded })
    }

    fn resolve_in_view(&mut self, subject: &Subject, view: View, work: &mut usize) -> Cascaded {
        self.collect_declarations(subject, view, work);
        let by_priority = || {
            let declarations = self.declarations.iter();
            let normal = declarations.clone().filter(|declaration| !declaration.is_important);
            normal.chain(declarations.filter(|declaration| declaration.is_important))
        };
        let mut variables = Vec::new();
        for declaration in by_priority() {
            if let DeclaredValue::Variable(variable) = &declaration.value {
                variables.push(Rc::clone(variable));
            }
        }
        let mut style = Style::from_tag(subject.tag);
        if subject.role == Role::Table && !self.has_doctype {
            style.set(Property::FontSize(Length::Pixels(DEFAULT_FONT_PIXELS)));
        }
        let set = &mut |property| style.set(property);
        for declaration in by_priority() {
            match &declaration.value {
                DeclaredValue::Parsed(property) => set(*property),
                DeclaredValue::Deferred(raw) if *work <= Limit::StyleWork.maximum() => {
                    *work += raw.source.len();
                    let source =
                        (view == View::Desktop).then(|| substitute(raw, &variables, subject, work));
                    let source = source.as_ref().and_then(Option::as_ref).unwrap_or(&raw.source);
                    css::parse_property(&raw.name, &mut Parser::new(source), set);
                }
                _ => {}
            }
        }
        Cascaded { style, variables, keys: Vec::new() }
    }

    fn collect_declarations(&mut self, subject: &Subject, view: View, work: &mut usize) {
        self.declarations.clear();
        if !self.stylesheet.is_empty() {
            let ancestors =
                subject.stack.ancestors(subject.parent).map(|ancestor| &ancestor.keys[..]);
            self.stylesheet.collect_declarations(
                view,
                subject.keys,
                ancestors,
                work,
                &mut self.declarations,
            );
        }
        if let Some(source) = subject.tag.get(Attribute::Style) {
            let range = self.inline_styles.get(source).cloned();
            let range = range.unwrap_or_else(|| self.parse_inline_style(source));
            self.declarations.extend_from_slice(&self.inline_declarations[range]);
        }
    }

    fn parse_inline_style(&mut self, source: &str) -> Range<usize> {
        if self.inline_styles.len() == MAX_CACHED_STYLES {
            self.inline_styles.clear();
            self.inline_declarations.clear();
        }
        let start = self.inline_declarations.len();
        declaration::parse_list(&mut Parser::new(source), &mut self.inline_declarations);
        let range = start..self.inline_declarations.len();
        self.inline_styles.insert(source.to_owned(), range.clone());
        range
    }

    /// Returns the sorted keys of the tag's name, classes and id that any selector uses.
    fn collect_keys(&mut self, tag: &Tag) -> Vec<Key> {
        if self.stylesheet.is_empty() {
            return Vec::new();
        }
        let classes = tag.get(Attribute::Class).unwrap_or_default().split_ascii_whitespace();
        let names =
            classes.map(|class| (".", class)).chain(tag.get(Attribute::Id).map(|id| ("#", id)));
        let mut keys: Vec<Key> = names
            .filter_map(|(prefix, name)| {
                self.key_buffer.clear();
                self.key_buffer.extend([prefix, name]);
                self.stylesheet.get_key(&self.key_buffer)
            })
            .chain(self.stylesheet.get_key(&tag.name))
            .collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}

/// Substitutes the element's own `variables`, and those that it inherits, into `raw`.
fn substitute(
    raw: &RawDeclaration,
    variables: &[Rc<RawDeclaration>],
    subject: &Subject,
    work: &mut usize,
) -> Option<String> {
    declaration::substitute_variables(&raw.source, &mut |name| {
        let inherited =
            subject.stack.ancestors(subject.parent).map(|ancestor| &ancestor.variables[..]);
        let variable = [variables].into_iter().chain(inherited).find_map(|scope| {
            *work += 1 + scope.len() / 8;
            scope.iter().rfind(|variable| variable.name == name)
        })?;
        *work += variable.source.len();
        Some(&variable.source)
    })
}
