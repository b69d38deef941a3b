//! Reads the lines that a file has gained, and notices when it is no longer the file that was read.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::agents::{Lines, Outbox, Reader};
use crate::evidence::AgentEvent;

/// Small enough to stay in the processor's cache between the copy and the searches.
const CHUNK: usize = 128 << 10;
const SAMPLE: u64 = 512;

/// How far a file was read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    pub offset: u64,
    /// A digest of the first bytes and of those before `offset`.
    digest: u64,
}

impl Bookmark {
    pub fn at(file: &File, offset: u64) -> io::Result<Self> {
        let mut samples = [0; 2 * SAMPLE as usize];
        let (head, tail) = samples.split_at_mut(SAMPLE as usize);
        let bytes = offset.min(SAMPLE);
        file.read_exact_at(&mut head[..bytes as usize], 0)?;
        file.read_exact_at(&mut tail[..bytes as usize], offset - bytes)?;
        let [a, b, c, d, e, f, g, h, ..] = *blake3::hash(&samples).as_bytes();
        Ok(Self { offset, digest: u64::from_le_bytes([a, b, c, d, e, f, g, h]) })
    }

    /// False once the file was truncated or replaced.
    pub fn fits(&self, file: &File) -> bool {
        Self::at(file, self.offset).is_ok_and(|now| now == *self)
    }
}

pub struct Read {
    pub bookmark: Bookmark,
    pub overlong_lines: u64,
}

struct Each<F>(F);

impl<F: FnMut(&[u8])> Reader for Each<F> {
    fn line(&mut self, line: &[u8], _: &mut Outbox) {
        (self.0)(line);
    }
}

/// Passes on the whole lines within `range`. A half-written last line is left for the next time.
pub fn read(
    file: &File,
    range: std::ops::Range<u64>,
    mut progress: impl FnMut(u64),
    line: impl FnMut(&[u8]),
) -> io::Result<Read> {
    let (mut lines, mut each, mut out) = (Lines::default(), Each(line), Outbox::default());
    let mut buffer = vec![0; range.end.saturating_sub(range.start).min(CHUNK as u64) as usize];
    let (mut position, mut done) = (range.start, range.start);
    while position < range.end {
        let wanted = (range.end - position).min(CHUNK as u64) as usize;
        let bytes = file.read_at(&mut buffer[..wanted], position)?;
        if bytes == 0 {
            break;
        }
        lines.feed(&buffer[..bytes], &mut each, &mut out);
        done = memchr::memrchr(b'\n', &buffer[..bytes]).map_or(done, |end| position + end as u64 + 1);
        position += bytes as u64;
        progress(bytes as u64);
    }
    // A last line that lacks only its line ending is whole.
    let mut if_whole = Each(|last: &[u8]| {
        if last.ends_with(b"}") && serde_json::from_slice::<IgnoredAny>(last).is_ok() {
            done = position;
            (each.0)(last);
        }
    });
    lines.finish(&mut if_whole, &mut Outbox::default());
    let overlong = |event: &AgentEvent| if let AgentEvent::Skipped { lines } = event { *lines } else { 0 };
    Ok(Read { bookmark: Bookmark::at(file, done)?, overlong_lines: out.events.iter().map(overlong).sum() })
}
