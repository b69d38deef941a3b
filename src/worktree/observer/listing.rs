//! All that the observer asks of git. It asks once, at the start, and none of it locks or reads a work file.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout};

use super::base::{Blob, Entry};
use super::content::Stamp;
use crate::worktree::git::{Call, Git};

const SUBMODULE_MODE: &str = "160000";

pub enum Tracked {
    File(Entry),
    Submodule(PathBuf),
}

/// Everything in the base commit or the index, in git's order, but for what a sparse checkout leaves out.
pub fn tracked(root: &Path, base_commit: &str, mut each: impl FnMut(Tracked) -> io::Result<()>) -> io::Result<()> {
    let git = Git::new(root);
    let mut tree = Listing::start(git.call(["ls-tree", "-r", "-z", "--end-of-options", base_commit]))?;
    let mut index = Listing::start(git.call(["ls-files", "-z", "-t", "--stage", "--debug"]))?;
    let (mut next_in_tree, mut next_in_index) = (tree.next()?, index.next()?);
    while let Some(path) = [&next_in_tree, &next_in_index].into_iter().flatten().map(|line| &line.path).min().cloned() {
        let (mut in_tree, mut in_index) = (None, None);
        if let Some(line) = next_in_tree.take_if(|line| line.path == path) {
            (in_tree, next_in_tree) = (Some(line), tree.next()?);
        }
        // A conflict lists its path once for each side.
        while let Some(line) = next_in_index.take_if(|line| line.path == path) {
            (in_index, next_in_index) = (Some(line), index.next()?);
        }
        if let Some(tracked) = join(Path::new(OsStr::from_bytes(&path)).into(), in_tree.as_ref(), in_index.as_ref()) {
            each(tracked)?;
        }
    }
    tree.finish().and(index.finish())
}

/// A tree line reads `MODE TYPE ID`, and an index line `TAG MODE ID STAGE`.
fn join(path: PathBuf, tree: Option<&Line>, index: Option<&Line>) -> Option<Tracked> {
    if index.and_then(|line| line.word(1)).or(tree.and_then(|line| line.word(0))) == Some(SUBMODULE_MODE) {
        return Some(Tracked::Submodule(path));
    }
    if index.and_then(|line| line.word(0)) == Some("S") {
        return None;
    }
    let blob = tree.and_then(|line| line.word(2)).map(|id| {
        // The index knows the size and time of the file as it was checked out, after any filter.
        let checkout = index.filter(|line| line.word(2) == Some(id)).and_then(Line::checkout);
        Blob { id: id.into(), checkout }
    });
    Some(Tracked::File(Entry { path, blob }))
}

/// The ignore files that apply to the whole worktree, weakest first.
pub fn exclude_files(root: &Path) -> Vec<PathBuf> {
    let ask = |args: [&str; 3]| Git::new(root).call(args).path().ok().map(|path| root.join(path));
    let global = ask(["config", "--path", "core.excludesFile"]).or_else(ignore::gitignore::gitconfig_excludes_path);
    global.into_iter().chain(ask(["rev-parse", "--git-path", "info/exclude"])).collect()
}

struct Line {
    head: String,
    path: Vec<u8>,
    /// The indented lines that `--debug` adds.
    details: String,
}

impl Line {
    fn word(&self, n: usize) -> Option<&str> {
        self.head.split(' ').nth(n)
    }

    /// Git does not promise the format of `--debug`. Without it, each file is compared by content instead.
    fn checkout(&self) -> Option<(u64, Stamp)> {
        let detail = |name| self.details.split_ascii_whitespace().skip_while(|word| *word != name).nth(1);
        let (secs, nanos) = detail("ctime:")?.split_once(':')?;
        let (len, stamp) = (detail("size:")?.parse().ok()?, Stamp::new(secs.parse().ok()?, nanos.parse().ok()?));
        // Zeros stand for a file that git has not looked at.
        (secs != "0").then_some((len, stamp))
    }
}

struct Listing {
    git: Child,
    output: BufReader<ChildStdout>,
}

impl Listing {
    fn start(call: Call) -> io::Result<Self> {
        let mut git = call.setting("core.fsmonitor", "false").piped()?;
        let output = BufReader::new(git.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { git, output })
    }

    fn next(&mut self) -> io::Result<Option<Line>> {
        let (mut head, mut path, mut details) = (Vec::new(), Vec::new(), String::new());
        self.output.read_until(b'\t', &mut head)?;
        self.output.read_until(0, &mut path)?;
        while self.output.fill_buf()?.first() == Some(&b' ') {
            self.output.read_line(&mut details)?;
        }
        let is_whole = head.pop().is_some() && path.pop() == Some(0);
        Ok(is_whole.then(|| Line { head: String::from_utf8_lossy(&head).into(), path, details }))
    }

    fn finish(&mut self) -> io::Result<()> {
        if self.git.wait()?.success() { Ok(()) } else { Err(io::Error::other("git could not list the tracked files")) }
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        let _ = self.git.kill();
        let _ = self.git.wait();
    }
}
