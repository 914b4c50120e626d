//! CSS declaration lists, with custom properties and `var()`.

use std::rc::Rc;

use cssparser::{Delimiter, ParseError, Parser, Token};

use super::css::{self, Property};

/// The deepest nesting of functions and variable references in one value.
const MAX_SUBSTITUTION_DEPTH: usize = 16;
/// The most source text that one value may expand to, which stops exponential references.
const MAX_SUBSTITUTION_BYTES: usize = 2048;

#[derive(Debug, Clone)]
pub(super) struct Declaration {
    pub(super) value: DeclaredValue,
    pub(super) is_important: bool,
}

#[derive(Debug, Clone)]
pub(super) enum DeclaredValue {
    Parsed(Property),
    /// A custom property, such as `--name: value`.
    Variable(Rc<RawDeclaration>),
    /// A value with `var()`, which is parsed for each element.
    Deferred(Rc<RawDeclaration>),
}

#[derive(Debug)]
pub(super) struct RawDeclaration {
    pub(super) name: String,
    pub(super) source: String,
}

impl RawDeclaration {
    /// Calls `set` with the properties of the value, in which any `var()` is an unknown value.
    pub(super) fn parse_unresolved(&self, set: &mut dyn FnMut(Property)) {
        css::parse_property(&self.name, &mut Parser::new(&self.source), set);
    }
}

impl Declaration {
    /// Appends the form of this declaration that can show text but not hide any.
    pub(super) fn push_non_hiding(&self, declarations: &mut Vec<Self>) {
        let mut push = |property: Property| {
            let value = property.to_non_hiding().map(DeclaredValue::Parsed);
            declarations.extend(value.map(|value| Self { value, is_important: self.is_important }));
        };
        match &self.value {
            DeclaredValue::Parsed(property) => push(*property),
            DeclaredValue::Deferred(raw) => raw.parse_unresolved(&mut push),
            DeclaredValue::Variable(_) => {}
        }
    }
}

/// Parses a declaration list, such as a `style` attribute, and appends it to `declarations`.
pub(super) fn parse_list(parser: &mut Parser, declarations: &mut Vec<Declaration>) {
    while !parser.is_exhausted() {
        // A malformed declaration is skipped, as in browsers.
        let _ = parser.parse_until_after(Delimiter::Semicolon, |parser| {
            let name = parser.expect_ident_cloned()?;
            parser.expect_colon()?;
            let (first_index, start) = (declarations.len(), parser.position());
            let to_declaration = |value| Declaration { value, is_important: false };
            parser.parse_until_before(Delimiter::Bang, |parser| {
                css::parse_property(&name, parser, &mut |property| {
                    declarations.push(to_declaration(DeclaredValue::Parsed(property)))
                });
                while parser.next().is_ok() {}
                Ok::<_, ParseError<()>>(())
            })?;
            let source = parser.slice_from(start);
            let to_raw =
                || Rc::new(RawDeclaration { name: name.to_string(), source: source.to_owned() });
            if name.starts_with("--") {
                declarations.push(to_declaration(DeclaredValue::Variable(to_raw())));
            } else if source.contains("--") && has_variable(&mut Parser::new(source), 0) {
                declarations.truncate(first_index);
                declarations.push(to_declaration(DeclaredValue::Deferred(to_raw())));
            }
            let is_important = cssparser::parse_important(parser).is_ok();
            for declaration in &mut declarations[first_index..] {
                declaration.is_important = is_important;
            }
            Ok::<_, ParseError<()>>(())
        });
    }
}

fn has_variable(parser: &mut Parser, depth: usize) -> bool {
    let mut has_match = false;
    while let Ok(token) = parser.next() {
        if let Token::Function(name) = token {
            has_match |= name.eq_ignore_ascii_case("var");
            let search =
                |parser: &mut Parser| Ok::<_, ParseError<()>>(has_variable(parser, depth + 1));
            has_match |= depth < MAX_SUBSTITUTION_DEPTH
                && parser.parse_nested_block(search).unwrap_or(false);
        }
    }
    has_match
}

/// Replaces each `var()` in `source` by the value that `get_variable` returns, or by its fallback.
/// Returns `None` if a variable has neither, or if the expansion exceeds a limit.
pub(super) fn substitute_variables<'a>(
    source: &str,
    get_variable: &mut dyn FnMut(&str) -> Option<&'a str>,
) -> Option<String> {
    let remaining_bytes = MAX_SUBSTITUTION_BYTES.checked_sub(source.len())?;
    let mut substitution = Substitution { get_variable, output: String::new(), remaining_bytes };
    substitution.push_tokens(&mut Parser::new(source), 0).ok()?;
    Some(substitution.output)
}

struct Substitution<'a, 'b> {
    get_variable: &'b mut dyn FnMut(&str) -> Option<&'a str>,
    output: String,
    remaining_bytes: usize,
}

impl Substitution<'_, '_> {
    fn push_tokens(&mut self, parser: &mut Parser, depth: usize) -> Result<(), ParseError<()>> {
        if depth > MAX_SUBSTITUTION_DEPTH {
            return Err(ParseError::custom(()));
        }
        let mut start = parser.position();
        while let Ok(token) = parser.next_including_whitespace().cloned() {
            match token {
                Token::Function(name) if name.eq_ignore_ascii_case("var") => {
                    parser.parse_nested_block(|parser| self.push_variable(parser, depth + 1))?
                }
                Token::Function(_) | Token::ParenthesisBlock => {
                    self.output.push_str(parser.slice_from(start));
                    parser.parse_nested_block(|parser| self.push_tokens(parser, depth + 1))?;
                    self.output.push(')');
                }
                _ => self.output.push_str(parser.slice_from(start)),
            }
            start = parser.position();
        }
        Ok(())
    }

    /// Appends the value of the `var()` whose arguments are in `parser`.
    fn push_variable(&mut self, parser: &mut Parser, depth: usize) -> Result<(), ParseError<()>> {
        let Some(source) = (self.get_variable)(parser.expect_ident()?) else {
            parser.expect_comma()?;
            return self.push_tokens(parser, depth);
        };
        while parser.next().is_ok() {}
        self.remaining_bytes =
            self.remaining_bytes.checked_sub(source.len()).ok_or(ParseError::custom(()))?;
        self.push_tokens(&mut Parser::new(source), depth)
    }
}
