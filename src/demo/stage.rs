//! The demo's repository, home and tasks, all in one temporary folder.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use tempfile::TempDir;

use crate::evidence::TaskId;
use crate::home::{Home, open_private};
use crate::store::{Reader, lock_within, supervisor_lock};
use crate::tasks::{self, Context, NewTask};
use crate::worktree::git::{Git, Repo};

const STOPPING: Duration = Duration::from_secs(60);

macro_rules! scripted {
    ($($name:literal: $prompt:literal,)+) => { [$(($name, $prompt, include_str!(concat!("scripts/", $name, ".txt")))),+] };
}

/// Name, prompt and script.
const TASKS: [(&str, &str, &str); 5] = scripted! {
    "translate-readme": "Translate the README into German.",
    "fix-discount": "A discount above 100% makes the price negative. Fix it, with a test.",
    "free-shipping": "Ship orders from 50.00 for free.",
    "add-tax": "Add sales tax, rounded to the cent.",
    "receipt-printer": "Print a receipt with aligned amounts and a total.",
};

const SHOP: [(&str, &str); 6] = [
    ("WELCOME.md", include_str!("welcome.md")),
    ("README.md", "# Shop\n\nPrices in cents, as shell functions.\n\nRun `sh test.sh` to test them.\n"),
    (".gitignore", "build/\n"),
    ("lib/discount.sh", "discount() { echo $(($1 * (100 - $2) / 100)); }\n"),
    ("tests/price.sh", "expect \"$(discount 500 10)\" 450\n"),
    (
        "test.sh",
        r#"expect() { [ "$1" = "$2" ] || { echo "expected $2, got $1"; exit 1; }; }
for file in lib/*.sh; do . "./$file"; done
for file in tests/*.sh; do . "./$file"; echo "ok $file"; sleep 0.4; done
"#,
    ),
];

/// Whatever the user's own git would need, ask or run for a commit is set aside.
const GIT_SETTINGS: [(&str, &str); 7] = [
    ("user.name", "Worktend demo"),
    ("user.email", "demo@example.invalid"),
    ("commit.gpgSign", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.excludesFile", "/dev/null"),
    ("core.autocrlf", "false"),
    ("core.fsmonitor", "false"),
];

/// The watchdog's minutes become seconds, so that a recovery can be watched.
const SETTINGS: &str = r#"agent = "pi"
verify = "sh test.sh"
notify = false
watch_sessions = false

[watchdog]
meaningful_silence_secs = 3
observed_activity_grace_secs = 1
max_observed_only_extension_secs = 2
probe_grace_secs = 2
fence_after_secs = 6
late_watch_secs = 1
"#;

pub struct Stage {
    pub context: Context,
    folder: TempDir,
}

impl Stage {
    pub fn build() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("worktend-demo-").tempdir();
        let folder = folder.context("cannot make the demo's temporary folder")?;
        let root = folder.path().canonicalize()?;
        let (home, scripts) = (Home::at(root.join("home")), root.join("scripts"));
        for (name, _, script) in TASKS {
            write(&scripts.join(name), script)?;
        }
        let command = (std::env::current_exe()?, "scripted-pi", "--scripts", scripts);
        let command = toml::Value::try_from(command).context("the demo cannot use a path that is not UTF-8")?;
        write(&home.config, &format!("{SETTINGS}\n[agents.pi]\ncommand = {command}\n"))?;
        Ok(Self { context: Context { home, repo: make_shop(&root.join("demo-shop"))? }, folder })
    }

    pub fn start_tasks(&self) -> Result<Vec<TaskId>> {
        let start = |(name, prompt, _): &(&str, &str, _)| {
            let new = NewTask { name: Some((*name).into()), prompt: (*prompt).into(), ..NewTask::default() };
            Ok(tasks::start(&self.context, new)?.task.id)
        };
        TASKS.iter().map(start).collect()
    }

    /// Stops every task, those that the user added too, and removes the folder once their processes are gone.
    pub fn clear(self) -> Result<()> {
        let (home, mut ids) = (&self.context.home, Vec::new());
        if let Some(reader) = Reader::open(home)? {
            ids.extend(reader.rows(None, None, u32::MAX)?.iter().map(|row| row.id));
        }
        for id in &ids {
            // A task that has ended refuses. Any other that goes on is found below.
            let _ = tasks::cancel(&self.context, *id);
        }
        for id in ids {
            let stopped = lock_within(&open_private(&supervisor_lock(home, id))?, STOPPING)?;
            ensure!(stopped, "a task would not stop; the demo's files are kept in {}", self.folder.keep().display());
        }
        self.folder.close().context("cannot remove the demo's temporary folder")
    }
}

fn make_shop(path: &Path) -> Result<Option<Repo>> {
    for (file, content) in SHOP {
        write(&path.join(file), content)?;
    }
    let git = Git::new(path);
    git.call(["init", "--template=", "--initial-branch=main"]).run()?;
    for (key, value) in GIT_SETTINGS {
        git.call(["config", key, value]).run()?;
    }
    git.call(["add", "--all"]).run()?;
    git.call(["commit", "--message", "Open the shop"]).run()?;
    Repo::discover(path)
}

fn write(path: &Path, content: &str) -> Result<()> {
    let written = std::fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| std::fs::write(path, content));
    written.with_context(|| format!("cannot write {}", path.display()))
}
