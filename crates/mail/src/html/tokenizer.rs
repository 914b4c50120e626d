//! HTML tokens, from `html5gum`.

use std::borrow::Cow;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Emitter, ForwardingEmitter, Span, State, Tokenizer};

use super::tag::Tag;
use crate::MailError;

pub(super) enum Token<'a> {
    Start { tag: &'a Tag, self_closing: bool },
    End(&'a str),
    Characters(&'a str),
    Comment(&'a str),
    Doctype,
}

/// Turns off parse errors, which the tokenizer finds by validating every byte.
struct WithoutErrors<E>(E);

impl<E: Emitter> ForwardingEmitter for WithoutErrors<E> {
    type Token = E::Token;

    fn inner(&mut self) -> &mut impl Emitter<Token = Self::Token> {
        &mut self.0
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }
}

pub(super) fn tokenize(
    source: &str,
    mut visit: impl FnMut(Token) -> Result<(), MailError>,
) -> Result<(), MailError> {
    let mut tag = Tag::default();
    // The callback returns what it cannot do itself: stop, or switch the tokenizer's state.
    let emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
        let token = match event {
            CallbackEvent::OpenStartTag { name } => {
                tag.begin(&to_str(name));
                return None;
            }
            CallbackEvent::AttributeName { name } => {
                tag.push_name(name);
                return None;
            }
            CallbackEvent::AttributeValue { value } => {
                tag.push_value(value);
                return None;
            }
            CallbackEvent::CloseStartTag { self_closing } => {
                return visit(Token::Start { tag: &tag, self_closing })
                    .map(|()| get_content_state(&tag.name))
                    .transpose();
            }
            CallbackEvent::EndTag { name } => Token::End(&to_str(name)),
            CallbackEvent::String { value } => Token::Characters(&to_str(value)),
            CallbackEvent::Comment { value } => Token::Comment(&to_str(value)),
            CallbackEvent::Doctype { .. } => Token::Doctype,
            _ => return None,
        };
        visit(token).err().map(Err)
    });
    let mut tokenizer = Tokenizer::new_with_emitter(source, WithoutErrors(emitter));
    while let Some(Ok(state)) = tokenizer.next() {
        tokenizer.set_state(state?);
    }
    Ok(())
}

/// For the elements whose content is not markup. Mail runs no scripts, so `<noscript>` is markup.
fn get_content_state(name: &str) -> Option<State> {
    match name {
        "title" | "textarea" => Some(State::RcData),
        "style" | "iframe" | "xmp" | "noembed" | "noframes" => Some(State::RawText),
        "script" => Some(State::ScriptData),
        "plaintext" => Some(State::PlainText),
        _ => None,
    }
}

/// The tokenizer returns bytes, which are UTF-8 as its input was.
fn to_str(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
