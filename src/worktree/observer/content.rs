//! Reads one file's content, with bounded work and without following a link.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::base::{Blob, bytes};

const BLOCK: u64 = 16 * 1024;
/// A larger file is known by its length and by blocks spread over it.
pub const LARGEST_READ_WHOLE: u64 = 32 << 20;
const SAMPLED_BLOCKS: u64 = 64;

/// A file's ctime in nanoseconds. It says which files are worth reading; it is never reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(pub i64);

impl Stamp {
    pub fn new(secs: i64, nanos: i64) -> Self {
        Self(secs.saturating_mul(1_000_000_000).saturating_add(nanos))
    }

    pub fn of(file: &Metadata) -> Self {
        Self::new(file.ctime(), file.ctime_nsec())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Content {
    pub len: u64,
    pub stamp: Stamp,
    pub digest: [u8; 16],
    pub is_base: bool,
}

/// None when there is no file or link at `path`: git keeps no other kind.
/// An empty file is given `patience` to fill: one rewritten in a loop is empty nearly all the time.
pub fn read(path: &Path, base: Option<&Blob>, patience: Duration) -> io::Result<Option<Content>> {
    match Source::open(path, patience) {
        Ok(source) => source.map(|source| source.content(base)).transpose(),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Whether `path` can be reached without a link, given that the root can.
pub fn is_direct(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

struct Source {
    body: Body,
    len: u64,
    stamp: Stamp,
}

enum Body {
    File(File),
    /// A small file, or the text of a link's target, which is what git keeps of a link.
    Bytes(Vec<u8>),
}

impl Source {
    fn open(path: &Path, patience: Duration) -> io::Result<Option<Self>> {
        if !path.parent().is_some_and(is_direct) {
            return Ok(None);
        }
        let found = fs::symlink_metadata(path)?;
        let (body, found) = if found.is_symlink() {
            (Body::Bytes(bytes(&fs::read_link(path)?).into()), found)
        } else if found.is_file() {
            // The flags hold if the file has just been replaced by a link or a FIFO.
            let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
            let (mut head, began) = ([0; BLOCK as usize], Instant::now());
            let mut read = file.read_at(&mut head, 0)?;
            while read == 0 && began.elapsed() < patience {
                std::thread::yield_now();
                read = file.read_at(&mut head, 0)?;
            }
            let opened = file.metadata()?;
            (if read < head.len() { Body::Bytes(head[..read].into()) } else { Body::File(file) }, opened)
        } else {
            return Ok(None);
        };
        let len = if let Body::Bytes(bytes) = &body { bytes.len() as u64 } else { found.len() };
        Ok(Some(Self { body, len, stamp: Stamp::of(&found) }))
    }

    fn content(&self, base: Option<&Blob>) -> io::Result<Content> {
        let mut hasher = blake3::Hasher::new();
        let read = self.each_block(|block| _ = hasher.update(block))?;
        // Less than its length is read when a writer truncates the file meanwhile.
        let len = if self.len > LARGEST_READ_WHOLE { self.len } else { read };
        let mut digest = [0; 16];
        hasher.update(&len.to_le_bytes()).finalize_xof().fill(&mut digest);
        let is_base = base.filter(|_| len == self.len).map_or(Ok(false), |blob| self.holds(blob))?;
        Ok(Content { len, stamp: self.stamp, digest, is_base })
    }

    fn holds(&self, blob: &Blob) -> io::Result<bool> {
        match blob.checkout {
            Some(checkout) if checkout == (self.len, self.stamp) => return Ok(true),
            // Git writes a size of 0 when it doubts its own record.
            Some((len, _)) if len != self.len && len != 0 => return Ok(false),
            _ if self.len > LARGEST_READ_WHOLE => return Ok(false),
            _ => {}
        }
        let id = |dropped| match blob.id.len() {
            40 => self.blob_id::<Sha1>(dropped),
            _ => self.blob_id::<Sha256>(dropped),
        };
        // A checkout may have CRLF where the blob has LF.
        Ok(id(None)? == blob.id || id(Some(b'\r'))? == blob.id)
    }

    fn blob_id<D: Digest>(&self, dropped: Option<u8>) -> io::Result<String> {
        let mut len = self.len;
        if let Some(dropped) = dropped {
            self.each_block(|block| len -= memchr::memchr_iter(dropped, block).count() as u64)?;
        }
        let mut hasher = D::new_with_prefix(format!("blob {len}\0"));
        let read = self.each_block(|block| match dropped {
            Some(dropped) => block.split(|byte| *byte == dropped).for_each(|piece| hasher.update(piece)),
            None => hasher.update(block),
        })?;
        // Truncated since the first pass. The notice of that brings another reading.
        if read == self.len { Ok(hex(&hasher.finalize())) } else { Err(ErrorKind::UnexpectedEof.into()) }
    }

    /// Returns how many bytes it read, which is never more than the length at opening.
    fn each_block(&self, mut each: impl FnMut(&[u8])) -> io::Result<u64> {
        let file = match &self.body {
            Body::File(file) => file,
            Body::Bytes(bytes) => {
                each(bytes);
                return Ok(self.len);
            }
        };
        let step = if self.len > LARGEST_READ_WHOLE { (self.len - BLOCK) / SAMPLED_BLOCKS } else { BLOCK };
        let mut buffer = [0; BLOCK as usize];
        let mut total = 0;
        for offset in (0..self.len).step_by(step as usize) {
            let wanted = BLOCK.min(self.len - offset) as usize;
            let read = file.read_at(&mut buffer[..wanted], offset)?;
            each(&buffer[..read]);
            total += read as u64;
            if read < wanted {
                break;
            }
        }
        Ok(total)
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
