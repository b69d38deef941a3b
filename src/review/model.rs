//! Plain data about a task's change, for a view to draw.

use std::collections::BTreeMap;

use crate::evidence::{SafeText, TaskId, codes};

const NAMED_FILES: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    pub files: Vec<FileDiff>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileDiff {
    pub path: SafeText,
    pub old_path: Option<SafeText>,
    pub status: FileStatus,
    pub added: u64,
    pub removed: u64,
    /// What the lines do not tell: that the file is binary or huge, or that its mode changed.
    pub note: Option<SafeText>,
    pub hunks: Vec<Hunk>,
}

codes! {
    FileStatus {
        Added = "added",
        Modified = "modified",
        Deleted = "deleted",
        Renamed = "renamed",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// `@@ -1,3 +1,4 @@` and the enclosing function.
    pub header: SafeText,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiffLine {
    pub kind: LineKind,
    /// The line's number in the base, unless it was added.
    pub old: Option<u32>,
    /// The line's number now, unless it was removed.
    pub new: Option<u32>,
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Context,
    Added,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub text: SafeText,
    /// Marks the words that differ from the line's counterpart. A line without one has no such span.
    pub changed: bool,
}

impl LineKind {
    pub fn sign(self) -> char {
        match self {
            Self::Context => ' ',
            Self::Added => '+',
            Self::Removed => '-',
        }
    }
}

impl DiffLine {
    pub fn text(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub path: SafeText,
    pub line: DiffLine,
    pub text: String,
}

/// All comments as one follow-up. Each quotes its line, since the numbers move as the agent edits.
pub fn comments_message(comments: &[Comment]) -> String {
    let one = |Comment { path, line, text }: &Comment| {
        let place = match line.new {
            Some(number) => format!("{path}:{number}"),
            None => format!("{path}, removed line {}", line.old.unwrap_or_default()),
        };
        format!("\n\n{place}\n> {}\n{}", line.text(), text.trim())
    };
    format!("Please address these review comments on your change.{}", comments.iter().map(one).collect::<String>())
}

/// How an unmerged task stands to its target and to the other unmerged tasks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outlook {
    pub task: TaskId,
    pub name: SafeText,
    pub overlaps: Vec<Overlap>,
    /// Empty if it merges cleanly. Known only for a finished task that has a target.
    pub conflicts: Option<Vec<SafeText>>,
    /// The user's changes that its work cannot land without. Until they are committed, conflicts are not known.
    pub uncommitted: Vec<SafeText>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overlap {
    pub with: SafeText,
    pub files: Vec<SafeText>,
}

impl Outlook {
    pub fn has_conflicts(&self) -> bool {
        self.conflicts.as_ref().is_some_and(|files| !files.is_empty())
    }

    pub fn lines(&self) -> Vec<SafeText> {
        let merges = self.conflicts.iter().map(|files| match files.is_empty() {
            true => "merges cleanly".to_owned(),
            false => format!("conflicts with its target in {}", name_files(files)),
        });
        let uncommitted = (!self.uncommitted.is_empty()).then(|| name_files(&self.uncommitted));
        let merges = merges.chain(uncommitted.map(|files| format!("builds on your uncommitted changes in {files}")));
        let mut by_files = BTreeMap::<_, Vec<_>>::new();
        self.overlaps.iter().for_each(|Overlap { with, files }| by_files.entry(files).or_default().push(with.as_str()));
        let overlap = |(files, others): (&Vec<_>, Vec<_>)| {
            let ending = if others.len() == 1 { "s" } else { "" };
            format!("{} also change{ending} {}", others.join(", "), name_files(files))
        };
        merges.chain(by_files.into_iter().map(overlap)).map(SafeText::from).collect()
    }
}

fn name_files(files: &[SafeText]) -> String {
    crate::worktree::git::name_some(files.iter().cloned(), NAMED_FILES)
}
