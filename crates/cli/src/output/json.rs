//! JSON Lines.

use std::io::{self, Write};

use phishcheck::text::is_control;
use serde::Serialize;
use serde_json::{Serializer, ser::Formatter};

/// Writes one value as one line.
pub fn write_line(buffer: &mut Vec<u8>, value: &impl Serialize) -> serde_json::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut *buffer, ControlsEscaped))?;
    buffer.push(b'\n');
    Ok(())
}

/// Also escapes the control characters that JSON allows but terminals interpret. Parsers get the same text.
struct ControlsEscaped;

impl Formatter for ControlsEscaped {
    fn write_string_fragment<W>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()>
    where
        W: ?Sized + Write,
    {
        let mut offset = 0;
        for (start, character) in
            fragment.char_indices().filter(|&(_, character)| is_control(character))
        {
            write!(writer, "{}\\u{:04x}", &fragment[offset..start], u32::from(character))?;
            offset = start + character.len_utf8();
        }
        writer.write_all(&fragment.as_bytes()[offset..])
    }
}
