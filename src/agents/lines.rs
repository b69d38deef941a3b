use super::{Outbox, Reader};

pub const MAX_LINE_BYTES: usize = 64 << 20;
const BOM: &[u8] = b"\xef\xbb\xbf";

/// Cuts a byte stream into lines for a `Reader`. An overlong line is counted, never held.
#[derive(Debug, Default)]
pub struct Lines {
    partial: Vec<u8>,
    overlong: bool,
}

impl Lines {
    pub fn feed(&mut self, mut bytes: &[u8], reader: &mut dyn Reader, out: &mut Outbox) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            if self.partial.is_empty() && !self.overlong && end <= MAX_LINE_BYTES {
                deliver(&bytes[..end], reader, out);
            } else {
                self.hold(&bytes[..end]);
                self.finish(reader, out);
            }
            bytes = &bytes[end + 1..];
        }
        self.hold(bytes);
    }

    /// Delivers a last line that has no line ending.
    pub fn finish(&mut self, reader: &mut dyn Reader, out: &mut Outbox) {
        let Self { partial, overlong } = std::mem::take(self);
        if overlong { out.skip_line() } else { deliver(&partial, reader, out) }
    }

    fn hold(&mut self, bytes: &[u8]) {
        if self.overlong || self.partial.len() + bytes.len() > MAX_LINE_BYTES {
            *self = Self { partial: Vec::new(), overlong: true };
        } else {
            self.partial.extend_from_slice(bytes);
        }
    }
}

fn deliver(line: &[u8], reader: &mut dyn Reader, out: &mut Outbox) {
    let line = line.strip_prefix(BOM).unwrap_or(line).trim_ascii();
    if !line.is_empty() {
        reader.line(line, out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::AgentEvent;

    struct Lengths(Vec<usize>);

    impl Reader for Lengths {
        fn line(&mut self, line: &[u8], _: &mut Outbox) {
            self.0.push(line.len());
        }
    }

    fn cut(chunks: &[&[u8]]) -> (Vec<usize>, Vec<AgentEvent>) {
        let (mut lines, mut seen, mut out) = (Lines::default(), Lengths(vec![]), Outbox::default());
        for chunk in chunks {
            lines.feed(chunk, &mut seen, &mut out);
        }
        lines.finish(&mut seen, &mut out);
        (seen.0, out.events)
    }

    #[test]
    fn bom_crlf_blank_lines_and_a_missing_final_newline_change_nothing() {
        assert_eq!(cut(&[b"\xef\xbb\xbfab\r\n\nc", b"de\r\nf"]), (vec![2, 3, 1], vec![]));
    }

    #[test]
    fn a_line_past_the_limit_is_counted_and_the_next_one_is_read() {
        let full = vec![b'x'; MAX_LINE_BYTES];
        let skipped = vec![AgentEvent::Skipped { lines: 1 }];
        assert_eq!(cut(&[&full, b"\n", &full, b"x\nok\n"]), (vec![MAX_LINE_BYTES, 2], skipped));
    }
}
