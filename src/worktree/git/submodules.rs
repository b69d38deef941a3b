//! Submodules of a task's worktree. Each has an object store of its own, which goes when the worktree goes.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Git;
use super::call::to_path;

pub(super) struct Submodule {
    name: String,
    pub path: PathBuf,
}

impl Git {
    pub(super) fn submodules(&self) -> Result<Vec<Submodule>> {
        if !self.dir().join(".gitmodules").is_file() {
            return Ok(Vec::new());
        }
        let listed = self.call(["config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"]);
        let submodule = |record: &[u8]| {
            let (key, path) = record.split_at(memchr::memchr(b'\n', record)?);
            let name = str::from_utf8(key).ok()?.strip_prefix("submodule.")?.strip_suffix(".path")?;
            Some(Submodule { name: name.to_owned(), path: to_path(&path[1..]) })
        };
        Ok(listed.output()?.stdout.split(|&byte| byte == 0).filter_map(submodule).collect())
    }

    /// Clones each from the checkout at `source` where that has it: that needs no network, and finds unpushed commits.
    pub(super) fn fill_submodules(&self, source: &Path, log: &mut dyn Write) -> Result<()> {
        let submodules = self.submodules()?;
        if submodules.is_empty() {
            return Ok(());
        }
        {
            // This writes the configuration that all worktrees share.
            let _turn = super::create::take_turn(&self.common_dir()?)?;
            self.call(["submodule", "init"]).logged(log)?;
        }
        for Submodule { name, path } in submodules {
            let url_key = format!("submodule.{name}.url");
            let Some(url) = self.call(["config", "--get", &url_key]).answer()? else { continue };
            let (local, inner) = (source.join(&path), self.at(self.dir().join(&path)));
            let update = |settings: &[OsString]| {
                let call = self.call(["--literal-pathspecs"]).args(settings).named("git submodule");
                call.args(["submodule", "update", "--force", "--"]).arg(&path).bounded()
            };
            let mut filled = false;
            if local.join(".git").exists() {
                let mut local_url = OsString::from(format!("{url_key}="));
                local_url.push(&local);
                let settings = ["-c".into(), "protocol.file.allow=always".into(), "-c".into(), local_url];
                filled = update(&settings).logged(log).is_ok();
                if inner.is_checkout() {
                    inner.call(["config", "--", "remote.origin.url", &url]).run()?;
                }
            }
            if !filled {
                update(&[]).logged(log)?;
            }
            inner.fill_submodules(&local, log)?;
        }
        Ok(())
    }

    /// Copies the submodule commits that `tip` points at from this worktree to the same submodules of `checkout`.
    /// A commit that the agent made in one exists nowhere else.
    pub fn share_submodule_commits(&self, base: &str, tip: &str, checkout: &Git) -> Result<()> {
        if !self.dir().join(".gitmodules").is_file() {
            return Ok(());
        }
        for change in checkout.changes(base, tip)?.into_iter().filter(|change| change.new.is_pointer()) {
            let [from, to] = [self, checkout].map(|outer| outer.at(outer.dir().join(&change.path)));
            let commit = &change.new.object;
            let has_it = |git: &Git| git.commit_of(commit).map(|found| found.is_some());
            if from.is_checkout() && to.is_checkout() && has_it(&from)? && !has_it(&to)? {
                to.copy_commit(&from, commit, &format!("refs/worktend/merged/{commit}"))?;
            }
        }
        Ok(())
    }

    pub(super) fn copy_commit(&self, from: &Git, commit: &str, name: &str) -> Result<()> {
        let fetch =
            ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
        let fetch = self.call(fetch).arg(from.dir()).arg(format!("+{commit}:{name}"));
        fetch.setting("protocol.file.allow", "always").run()
    }

    /// Without this check git would act on whatever repository lies further up.
    pub fn is_checkout(&self) -> bool {
        self.dir().join(".git").exists()
    }
}
