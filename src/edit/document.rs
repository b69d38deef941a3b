//! A text file: reading it, choosing lines of it, and replacing it atomically.

use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result};
use rustix::fs::{Access, access};

use crate::error::user_error;
use crate::tasks::MAX_PROMPT_BYTES;
use crate::textdiff::regions::Lines;
use crate::view::wording::counted;

const BOM: &str = "\u{feff}";
/// The most that a text can take up as saved, and still be edited whole.
pub const MAX_SAVED_BYTES: u64 = (MAX_PROMPT_BYTES + BOM.len()) as u64;

pub fn over_the_limit() -> anyhow::Error {
    user_error("the text is over the limit of 4 MiB", "Edit a part at a time, with `--lines`.")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    /// With every symbolic link resolved, so that saving leaves the links as they are.
    pub path: PathBuf,
    pub content: Content,
}

/// UTF-8 text, with its byte order mark set aside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    bom: &'static str,
    pub text: String,
}

impl Content {
    pub fn decode(bytes: Vec<u8>, name: &str) -> Result<Self> {
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let mut text =
            text.ok_or_else(|| user_error(format!("{name} is not UTF-8 text"), "Save it as UTF-8 first."))?;
        let bom = if text.starts_with(BOM) { BOM } else { "" };
        text.drain(..bom.len());
        Ok(Self { bom, text })
    }

    /// The bytes of these lines.
    pub fn select(&self, LineRange { first, last }: LineRange) -> Result<Range<usize>> {
        let lines = Lines::of(&self.text);
        if last > lines.lines.len() {
            let count = counted(lines.lines.len() as u64, "line");
            let cause = format!("lines {first}:{last} go past the end of the text, which has {count}");
            return Err(user_error(cause, "Lines count from 1, and both ends are included."));
        }
        Ok(lines.bytes(first - 1..last))
    }

    /// `text` as it would be saved in place of this.
    pub fn encode(&self, text: &str) -> String {
        [self.bom, text].concat()
    }
}

impl Document {
    pub fn read(named: &Path) -> Result<Self> {
        let hint = "Check that a text file has this name, and that you may read it.";
        let unreadable = |why: String| user_error(format!("cannot read {}: {why}", named.display()), hint);
        let path = named.canonicalize().map_err(|error| unreadable(error.to_string()))?;
        if !path.is_file() {
            return Err(unreadable("it is not a regular file".to_owned()));
        }
        let bytes = std::fs::read(&path).map_err(|error| unreadable(error.to_string()))?;
        Ok(Self { path, content: Content::decode(bytes, &named.to_string_lossy())? })
    }

    pub fn require_writable(&self) -> Result<()> {
        for path in [&self.path, self.folder()] {
            // The superuser may write anything, but the permissions still say what was meant.
            if path.metadata()?.permissions().readonly() || access(path, Access::WRITE_OK).is_err() {
                let hint = "Make it writable, or ask for a patch with `worktend edit --diff`.";
                return Err(user_error(format!("{} is read-only", path.display()), hint));
            }
        }
        Ok(())
    }

    /// A reader sees the old text or the new, never a part of either.
    pub fn replace(&self, text: &str) -> Result<()> {
        self.require_writable()?;
        let save = || {
            let old = self.path.metadata()?;
            let mut draft = tempfile::Builder::new().prefix(".worktend-").tempfile_in(self.folder())?;
            draft.write_all(self.content.encode(text).as_bytes())?;
            // Only the superuser may give a file away, and a member of its group can still keep the group.
            let _ = std::os::unix::fs::fchown(&draft, None, Some(old.gid()));
            let _ = std::os::unix::fs::fchown(&draft, Some(old.uid()), None);
            draft.as_file().set_permissions(old.permissions())?;
            draft.as_file().sync_data()?;
            draft.persist(&self.path).map(drop).map_err(std::io::Error::from)
        };
        save().with_context(|| format!("cannot save {}", self.path.display()))
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// Lines counted from 1, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineRange {
    first: usize,
    last: usize,
}

impl FromStr for LineRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, last) = text.split_once(':').unwrap_or((text, text));
        match (first.parse(), last.parse()) {
            (Ok(first @ 1..), Ok(last)) if first <= last => Ok(Self { first, last }),
            _ => Err("expected FIRST:LAST such as 3:7, counted from 1"),
        }
    }
}
