//! The tracked files, as a sorted table on disk, so that a large repository costs no memory.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::content::Stamp;
use super::listing::{self, Tracked};

/// Enough for a record or two while searching.
const PROBE_BYTES: usize = 512;
const SCAN_BYTES: usize = 16 * 1024;

pub struct Entry {
    pub path: PathBuf,
    /// None for a file that was added to the index after the base.
    pub blob: Option<Blob>,
}

/// A file's content in the base commit.
pub struct Blob {
    pub id: String,
    /// The size and stamp of the work file when git last saw it hold this content.
    pub checkout: Option<(u64, Stamp)>,
}

/// Its records read `ID SIZE STAMP<tab>PATH<nul>`, in the byte order of their paths.
pub struct Base {
    table: File,
    table_len: u64,
    submodules: HashSet<PathBuf>,
}

impl Base {
    pub fn list(root: &Path, base_commit: &str, table: File) -> io::Result<Self> {
        let mut submodules = HashSet::new();
        let mut writer = BufWriter::new(table);
        listing::tracked(root, base_commit, |tracked| {
            match tracked {
                Tracked::File(entry) => entry.write(&mut writer)?,
                Tracked::Submodule(path) => drop(submodules.insert(path)),
            }
            Ok(())
        })?;
        let table = writer.into_inner()?;
        Ok(Self { table_len: table.metadata()?.len(), table, submodules })
    }

    pub fn get(&self, path: &Path) -> Option<Entry> {
        self.starting_at(bytes(path), PROBE_BYTES).next().filter(|entry| entry.path == path)
    }

    /// Every entry inside `folder`, at any depth.
    pub fn under(&self, folder: &Path) -> impl Iterator<Item = Entry> {
        let prefix = folder.join("");
        self.starting_at(bytes(&prefix), SCAN_BYTES)
            .take_while(move |entry| bytes(&entry.path).starts_with(bytes(&prefix)))
    }

    pub fn is_submodule(&self, path: &Path) -> bool {
        self.submodules.contains(path)
    }

    /// The entries whose paths are `first` or later.
    fn starting_at(&self, first: &[u8], buffer: usize) -> impl Iterator<Item = Entry> + use<'_> {
        let (mut low, mut high) = (0, self.table_len);
        while low < high {
            let middle = low + (high - low) / 2;
            match self.entries_after(middle, PROBE_BYTES).next() {
                Some(entry) if bytes(&entry.path) < first => low = middle + 1,
                _ => high = middle,
            }
        }
        self.entries_after(low, buffer)
    }

    /// The records that begin at `offset` or after it.
    fn entries_after(&self, offset: u64, buffer: usize) -> impl Iterator<Item = Entry> + use<'_> {
        let reader = BufReader::with_capacity(buffer, ReadAt { file: &self.table, offset: offset.saturating_sub(1) });
        reader.split(0).skip(usize::from(offset > 0)).map_while(|record| Entry::parse(&record.ok()?))
    }
}

pub fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

impl Entry {
    fn write(&self, table: &mut impl Write) -> io::Result<()> {
        match &self.blob {
            Some(Blob { id, checkout: Some((len, Stamp(nanos))) }) => write!(table, "{id} {len} {nanos}\t")?,
            Some(Blob { id, checkout: None }) => write!(table, "{id}\t")?,
            None => write!(table, "\t")?,
        }
        table.write_all(bytes(&self.path))?;
        table.write_all(&[0])
    }

    fn parse(record: &[u8]) -> Option<Self> {
        let tab = memchr::memchr(b'\t', record)?;
        let mut words = str::from_utf8(&record[..tab]).ok()?.split_ascii_whitespace();
        let id = words.next();
        let mut checkout = || Some((words.next()?.parse().ok()?, Stamp(words.next()?.parse().ok()?)));
        let blob = id.map(|id| Blob { id: id.into(), checkout: checkout() });
        Some(Self { path: OsStr::from_bytes(&record[tab + 1..]).into(), blob })
    }
}

/// Lets several readers share the table, each at its own place.
struct ReadAt<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for ReadAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read_at(buffer, self.offset)?;
        self.offset += read as u64;
        Ok(read)
    }
}
