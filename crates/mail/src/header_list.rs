//! The header fields of a parsed message.

/// Names and unfolded values, in order, in one allocation.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct HeaderList {
    buffer: String,
    offsets: Vec<FieldOffsets>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct FieldOffsets {
    name_start: usize,
    value_start: usize,
    value_end: usize,
}

impl HeaderList {
    /// Appends a field. `value` is trimmed and its line breaks are removed.
    pub(crate) fn push(&mut self, name: &str, value: &str) {
        let name_start = self.buffer.len();
        self.buffer.push_str(name);
        let value_start = self.buffer.len();
        self.buffer.extend(value.trim_ascii().lines());
        self.offsets.push(FieldOffsets { name_start, value_start, value_end: self.buffer.len() });
    }

    /// Returns the values of the fields called `name`, ignoring case.
    pub(crate) fn get_all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.iter().filter(|(field, _)| field.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.get_all(name).next()
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (&str, &str)> + Clone {
        self.offsets.iter().map(|&FieldOffsets { name_start, value_start, value_end }| {
            (&self.buffer[name_start..value_start], &self.buffer[value_start..value_end])
        })
    }
}
