//! `<style>` rules: in which views they apply, and to which elements.

use cssparser::{Delimiter, ParseError, Parser, Token};
use foldhash::HashMap;

use super::css::{self, DEFAULT_FONT_PIXELS, Length};
use super::declaration::{self, Declaration};
use crate::Limit;

const VIEWPORT_WIDTH_PIXELS: f32 = 1024.0;
const MAX_AT_RULE_DEPTH: usize = 8;

/// An interned tag name, class or id. Selectors and elements are both sets of these.
pub(super) type Key = u32;

/// Whether a media query or selector applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Applies {
    No,
    /// It uses something that is not understood here.
    Maybe,
    Yes,
}

/// The client and device for which styles are evaluated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    /// A browser engine on a light desktop screen.
    Desktop,
    /// The union of the others: any screen width or color scheme, Outlook's conditional comments,
    /// and clients without custom properties. A rule that only some of them apply hides nothing.
    Other,
}

/// Whether a rule applies, in each [`View`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Condition {
    desktop: Applies,
    other: Applies,
}

impl Condition {
    pub(super) const ALWAYS: Self = Self { desktop: Applies::Yes, other: Applies::Yes };
    pub(super) const OUTLOOK_ONLY: Self = Self { desktop: Applies::No, other: Applies::Maybe };
    const NEVER: Self = Self { desktop: Applies::No, other: Applies::No };
    const UNKNOWN: Self = Self { desktop: Applies::Maybe, other: Applies::Maybe };

    fn from_media_queries(parser: &mut Parser) -> Self {
        let start = parser.state();
        let desktop = evaluate_media_queries(parser, View::Desktop);
        parser.reset(&start);
        Self { desktop, other: evaluate_media_queries(parser, View::Other) }
    }

    fn and(self, other: Self) -> Self {
        Self { desktop: self.desktop.min(other.desktop), other: self.other.min(other.other) }
    }

    fn get(self, view: View) -> Applies {
        match view {
            View::Desktop => self.desktop,
            View::Other => self.other,
        }
    }
}

/// Keys that one element must have, such as `td.wide`.
#[derive(Debug, Default)]
struct Compound {
    keys: Vec<Key>,
    /// The element must be the parent of the next, not just an ancestor.
    is_parent: bool,
}

#[derive(Debug)]
struct Rule {
    subject: Compound,
    /// Outermost first.
    ancestors: Vec<Compound>,
    specificity: u32,
    applies: Condition,
    /// False if the selector has a component that is not evaluated.
    is_certain: bool,
    /// An index into `Stylesheet::blocks`, which also gives the order of the source.
    block: usize,
}

#[derive(Debug, Default)]
pub(super) struct Stylesheet {
    /// By tag name, `.class` or `#id`.
    keys: HashMap<String, Key>,
    /// Each rule, under one key of its subject, or under `None` if that has none.
    rules: HashMap<Option<Key>, Vec<Rule>>,
    blocks: Vec<Vec<Declaration>>,
    /// Whether any rule applies differently in the two views.
    pub(super) is_view_dependent: bool,
}

impl Stylesheet {
    pub(super) fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub(super) fn get_key(&self, name: &str) -> Option<Key> {
        self.keys.get(name).copied()
    }

    pub(super) fn add(&mut self, source: &str, media: &str, condition: Condition) {
        let applies = condition.and(Condition::from_media_queries(&mut Parser::new(media)));
        self.add_rules(&mut Parser::new(source), applies, 0);
    }

    fn add_rules(&mut self, parser: &mut Parser, applies: Condition, depth: usize) {
        while applies != Condition::NEVER && !parser.is_exhausted() {
            let start = parser.state();
            let at_rule = match parser.next() {
                Ok(Token::CDO | Token::CDC) => continue,
                Ok(Token::AtKeyword(name)) => Some(name.to_ascii_lowercase()),
                _ => None,
            };
            let Some(at_rule) = at_rule else {
                parser.reset(&start);
                self.add_style_rule(parser, applies);
                continue;
            };
            let end = Delimiter::CurlyBracketBlock | Delimiter::Semicolon;
            let inner = parser.parse_until_before(end, |parser| match &*at_rule {
                "media" => Ok::<_, ParseError<()>>(Condition::from_media_queries(parser)),
                _ => {
                    while parser.next().is_ok() {}
                    Ok(if matches!(&*at_rule, "supports" | "layer" | "container") {
                        Condition::UNKNOWN
                    } else {
                        Condition::NEVER
                    })
                }
            });
            if matches!(parser.next(), Ok(Token::CurlyBracketBlock)) && depth < MAX_AT_RULE_DEPTH {
                let _ = parser.parse_nested_block(|parser| {
                    self.add_rules(
                        parser,
                        inner.unwrap_or(Condition::NEVER).and(applies),
                        depth + 1,
                    );
                    Ok::<_, ParseError<()>>(())
                });
            }
        }
    }

    fn add_style_rule(&mut self, parser: &mut Parser, applies: Condition) {
        let start = parser.position();
        let _ = parser
            .parse_until_before(Delimiter::CurlyBracketBlock, |_| Ok::<_, ParseError<()>>(()));
        let selectors = parser.slice_from(start);
        let mut declarations = Vec::new();
        if parser.next().is_ok() {
            let _ = parser.parse_nested_block(|parser| {
                declaration::parse_list(parser, &mut declarations);
                Ok::<_, ParseError<()>>(())
            });
        }
        if declarations.is_empty() {
            return;
        }
        self.blocks.push(declarations);
        self.is_view_dependent |= applies.desktop != applies.other;
        let mut parser = Parser::new(selectors);
        while !parser.is_exhausted() {
            let rule = parser
                .parse_until_after(Delimiter::Comma, |parser| self.parse_selector(parser, applies));
            if let Ok(rule) = rule {
                self.rules.entry(rule.subject.keys.last().copied()).or_default().push(rule);
            }
        }
    }

    fn parse_selector(
        &mut self,
        parser: &mut Parser,
        applies: Condition,
    ) -> Result<Rule, ParseError<()>> {
        let mut rule = Rule {
            subject: Compound::default(),
            ancestors: Vec::new(),
            specificity: 0,
            applies,
            is_certain: true,
            block: self.blocks.len() - 1,
        };
        // The combinator that was read since the last simple selector.
        let mut combinator = None;
        parser.skip_whitespace();
        while let Ok(token) = parser.next_including_whitespace().cloned() {
            let (name, weight) = match token {
                Token::WhiteSpace(_) => {
                    combinator.get_or_insert(' ');
                    continue;
                }
                Token::Delim(delimiter @ ('>' | '+' | '~')) => {
                    combinator = Some(delimiter);
                    continue;
                }
                Token::Delim('*') => (None, 0),
                Token::Ident(name) => (Some(name.to_ascii_lowercase()), 1),
                Token::Delim('.') => (Some(format!(".{}", &**parser.expect_ident()?)), 1 << 10),
                Token::IDHash(name) => (Some(format!("#{}", &*name)), 1 << 20),
                Token::SquareBracketBlock => {
                    let name = parser.parse_nested_block(parse_attribute_selector).ok();
                    rule.is_certain &= name.is_some();
                    (name, 1 << 10)
                }
                Token::Colon
                    if parser.try_parse(|parser| parser.expect_ident_matching("root")).is_ok() =>
                {
                    (Some("html".to_owned()), 1 << 10)
                }
                Token::Colon => {
                    rule.is_certain = false;
                    match parser.next()? {
                        Token::Ident(name) | Token::Function(name)
                            if !is_dynamic_pseudo_class(name) =>
                        {
                            (None, 1 << 10)
                        }
                        _ => return Err(ParseError::custom(())),
                    }
                }
                _ => return Err(ParseError::custom(())),
            };
            if let Some(combinator) = combinator.take() {
                let earlier =
                    Compound { is_parent: combinator == '>', ..std::mem::take(&mut rule.subject) };
                // Siblings are not tracked.
                match combinator {
                    '+' | '~' => rule.is_certain = false,
                    _ => rule.ancestors.push(earlier),
                }
            }
            rule.specificity = rule.specificity.saturating_add(weight);
            if let Some(name) = name {
                let next = self.keys.len() as Key;
                rule.subject.keys.push(*self.keys.entry(name).or_insert(next));
            }
        }
        Ok(rule)
    }

    /// Appends the declarations that apply in `view` to an element with the sorted `keys`, weakest
    /// first. `ancestors` are nearest first. It returns early once `work` exceeds its limit.
    pub(super) fn collect_declarations<'a>(
        &self,
        view: View,
        keys: &[Key],
        ancestors: impl Iterator<Item = &'a [Key]> + Clone,
        work: &mut usize,
        declarations: &mut Vec<Declaration>,
    ) {
        let lists =
            keys.iter().copied().map(Some).chain([None]).filter_map(|key| self.rules.get(&key));
        let mut matching_rules = Vec::new();
        for rule in lists.flatten() {
            *work += 1;
            if rule.applies.get(view) != Applies::No && rule.matches(keys, ancestors.clone(), work)
            {
                *work += self.blocks[rule.block].len();
                matching_rules.push(rule);
            }
            if *work > Limit::StyleWork.maximum() {
                return;
            }
        }
        matching_rules.sort_unstable_by_key(|rule| (rule.specificity, rule.block));
        for rule in matching_rules {
            let block = self.blocks[rule.block].iter();
            if rule.is_certain && rule.applies.get(view) == Applies::Yes {
                declarations.extend(block.cloned());
            } else {
                block.for_each(|declaration| declaration.push_non_hiding(declarations));
            }
        }
    }
}

impl Rule {
    fn matches<'a>(
        &self,
        keys: &[Key],
        mut ancestors: impl Iterator<Item = &'a [Key]> + Clone,
        work: &mut usize,
    ) -> bool {
        let has_keys = |compound: &Compound, keys: &[Key], work: &mut usize| {
            *work += 1 + compound.keys.len() / 4;
            compound.keys.iter().all(|key| keys.binary_search(key).is_ok())
        };
        if !has_keys(&self.subject, keys, work) {
            return false;
        }
        // A chain of child combinators must match consecutive ancestors. After a descendant
        // combinator it may start at any ancestor, and the nearest match leaves the most options.
        for chain in self.ancestors.chunk_by(|outer, _| outer.is_parent).rev() {
            let is_anchored = chain.last().is_some_and(|compound| compound.is_parent);
            loop {
                let mut rest = ancestors.clone();
                let mut compounds = chain.iter().rev();
                if compounds
                    .all(|compound| rest.next().is_some_and(|keys| has_keys(compound, keys, work)))
                {
                    ancestors = rest;
                    break;
                }
                if is_anchored || ancestors.next().is_none() || *work > Limit::StyleWork.maximum() {
                    return false;
                }
            }
        }
        true
    }
}

/// `[class="name"]` and `[id="name"]`, which mail uses instead of `.name` and `#name`.
fn parse_attribute_selector(parser: &mut Parser) -> Result<String, ParseError<()>> {
    let prefix = match &*parser.expect_ident()?.to_ascii_lowercase() {
        "class" => '.',
        "id" => '#',
        _ => return Err(ParseError::custom(())),
    };
    if !matches!(parser.next()?, Token::Delim('=') | Token::IncludeMatch) {
        return Err(ParseError::custom(()));
    }
    Ok(format!("{prefix}{}", &**parser.expect_ident_or_string()?))
}

/// Pseudo-classes that do not hold for a message just opened, and pseudo-elements.
fn is_dynamic_pseudo_class(name: &str) -> bool {
    let states = ["hover", "active", "focus", "visited", "checked", "target", "before", "after"];
    states.iter().any(|state| name.eq_ignore_ascii_case(state))
}

fn evaluate_media_queries(parser: &mut Parser, view: View) -> Applies {
    let queries = parser.parse_comma_separated_ignoring_errors(|parser| {
        let mut applies = Applies::Yes;
        let mut negated = false;
        while let Ok(token) = parser.next() {
            applies = applies.min(match token {
                Token::Ident(word) => match &*word.to_ascii_lowercase() {
                    "not" => {
                        negated = true;
                        Applies::Yes
                    }
                    "all" | "screen" | "only" | "and" => Applies::Yes,
                    _ => Applies::No,
                },
                Token::ParenthesisBlock => parser
                    .parse_nested_block(|parser| evaluate_media_feature(parser, view))
                    .unwrap_or(Applies::Maybe),
                _ => Applies::No,
            });
        }
        Ok::<_, ParseError<()>>(match applies {
            Applies::Yes if negated => Applies::No,
            Applies::No if negated => Applies::Yes,
            _ => applies,
        })
    });
    queries.into_iter().max().unwrap_or(Applies::Yes)
}

fn evaluate_media_feature(parser: &mut Parser, view: View) -> Result<Applies, ParseError<()>> {
    let name = parser.expect_ident()?.to_ascii_lowercase();
    parser.expect_colon()?;
    let result = match (&*name, parser.next()?) {
        _ if view == View::Other => return Ok(Applies::Maybe),
        ("prefers-color-scheme", Token::Ident(scheme)) => scheme.eq_ignore_ascii_case("light"),
        (_, Token::Number { value: 0.0, .. }) if name.ends_with("-width") => {
            name.starts_with("min")
        }
        (_, Token::Dimension { value, unit, .. }) if name.ends_with("-width") => {
            let pixels = match css::to_length(*value, unit) {
                Length::Pixels(pixels) => pixels,
                Length::Relative(fraction) => fraction * DEFAULT_FONT_PIXELS,
            };
            if name.starts_with("min") {
                VIEWPORT_WIDTH_PIXELS >= pixels
            } else {
                VIEWPORT_WIDTH_PIXELS <= pixels
            }
        }
        _ => return Ok(Applies::Maybe),
    };
    Ok(if result { Applies::Yes } else { Applies::No })
}
