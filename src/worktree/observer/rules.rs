//! Which untracked paths are churn, and why.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::base::{Base, bytes};
use super::content;
use crate::evidence::Churn;

pub const IGNORE_FILE: &str = ".gitignore";

const CACHE_FOLDERS: &[&str] = &[
    "node_modules",
    "__pycache__",
    ".cache",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".turbo",
    ".venv",
];
/// Inside `src` these are as likely to be modules.
const BUILD_FOLDERS: &[&str] = &["build", "dist", "target"];
const TEMPORARY_ENDINGS: &[&str] = &["~", ".swp", ".swo", ".swx", ".tmp", ".kate-swp", "___jb_tmp___", "___jb_old___"];

pub struct Rules {
    root: PathBuf,
    excludes: Gitignore,
    /// Only folders that have an ignore file, each with that file's digest.
    folders: HashMap<PathBuf, ([u8; 16], Gitignore)>,
}

impl Rules {
    pub fn new(root: &Path, exclude_files: &[PathBuf]) -> Self {
        Self { root: root.into(), excludes: compile(exclude_files), folders: HashMap::new() }
    }

    /// Reads the folder's ignore file again, and says whether it changed.
    pub fn reload(&mut self, folder: &Path) -> bool {
        let file = self.root.join(folder).join(IGNORE_FILE);
        // Git follows no link to an ignore file either.
        let is_plain = fs::symlink_metadata(&file).is_ok_and(|found| found.is_file());
        let now = is_plain.then(|| content::read(&file, None, Duration::ZERO).ok().flatten()).flatten();
        match now.filter(|now| now.len <= content::LARGEST_READ_WHOLE) {
            Some(now) if self.folders.get(folder).is_some_and(|(digest, _)| *digest == now.digest) => false,
            Some(now) => {
                self.folders.insert(folder.into(), (now.digest, compile(&[file])));
                true
            }
            None => self.folders.remove(folder).is_some(),
        }
    }

    pub fn has_ignore_file(&self, folder: &Path) -> bool {
        self.folders.contains_key(folder)
    }

    /// For a file that is not tracked, or a folder that holds no tracked file.
    pub fn churn(&self, base: &Base, path: &Path, is_folder: bool) -> Option<Churn> {
        let mut so_far = PathBuf::new();
        path.iter().find_map(|name| {
            so_far.push(name);
            let is_folder = is_folder || so_far != path;
            if name == ".git" || base.is_submodule(&so_far) {
                Some(Churn::Git)
            } else if name == ".worktend" || bytes(name.as_ref()).starts_with(b".worktend-") {
                Some(Churn::Own)
            } else if self.is_ignored(&so_far, is_folder) {
                Some(Churn::Ignored)
            } else if is_folder {
                (is_build_folder(&so_far) && base.under(&so_far).next().is_none()).then_some(Churn::Build)
            } else {
                is_temporary(&name.to_string_lossy()).then_some(Churn::Temporary)
            }
        })
    }

    /// The nearest ignore file with an opinion decides.
    fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        let nearest_first = path
            .ancestors()
            .skip(1)
            .filter_map(|folder| Some(self.folders.get(folder)?.1.matched(path.strip_prefix(folder).ok()?, is_folder)));
        let mut opinions = nearest_first.chain([self.excludes.matched(path, is_folder)]);
        opinions.find(|opinion| !opinion.is_none()).is_some_and(|opinion| opinion.is_ignore())
    }
}

/// As in git, a line or file that cannot be read is skipped and the rest still holds.
fn compile(files: &[PathBuf]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for file in files {
        let text = fs::read(file).unwrap_or_default();
        for line in String::from_utf8_lossy(&text).trim_start_matches('\u{feff}').lines() {
            let _ = builder.add_line(None, line);
        }
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

fn is_build_folder(path: &Path) -> bool {
    let is_one_of = |names: &[&str]| names.iter().any(|name| path.ends_with(name));
    is_one_of(CACHE_FOLDERS) || (is_one_of(BUILD_FOLDERS) && !path.iter().any(|name| name == "src"))
}

fn is_temporary(name: &str) -> bool {
    let is_emacs = name.starts_with(".#") || (name.starts_with('#') && name.ends_with('#'));
    // Vim makes 4913 to learn whether it may write in a folder.
    let is_known = matches!(name, "4913" | ".DS_Store") || name.starts_with(".goutputstream-");
    let is_numbered = name.split_once(".tmp.").is_some_and(|(_, rest)| rest.starts_with(|c: char| c.is_ascii_digit()));
    is_emacs || is_known || is_numbered || TEMPORARY_ENDINGS.iter().any(|ending| name.ends_with(ending))
}
