//! Readers that convert a mailbox to UTF-8 with line feeds while it is streamed.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, Encoding};

/// Replaces each carriage return with a line feed, for the line ends of classic Mac OS.
pub(super) struct CarriageReturnReader<R>(pub(super) R);

impl<R: Read> Read for CarriageReturnReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        buffer[..length].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(length)
    }
}

/// Converts UTF-16 to UTF-8.
pub(super) struct Utf16Reader<R> {
    input: BufReader<R>,
    decoder: Decoder,
    output: Cursor<String>,
}

impl<R: Read> Utf16Reader<R> {
    pub(super) fn new(input: R, encoding: &'static Encoding) -> Self {
        Self {
            input: BufReader::new(input),
            decoder: encoding.new_decoder(),
            output: Cursor::default(),
        }
    }
}

impl<R: Read> Read for Utf16Reader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.output.fill_buf()?.is_empty() {
            let input = self.input.fill_buf()?;
            if input.is_empty() {
                break;
            }
            let mut text = String::with_capacity(2 * input.len() + 8);
            let (_, consumed, _) = self.decoder.decode_to_string(input, &mut text, false);
            self.input.consume(consumed);
            self.output = Cursor::new(text);
        }
        self.output.read(buffer)
    }
}
