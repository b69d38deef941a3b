//! A throw-away home and repository in which tests run the real binary with a cleared environment.

// Each test program uses its own part of this.
#![allow(dead_code)]

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

const DEADLINE: Duration = Duration::from_secs(90);

pub struct World {
    /// Holds everything else. Its name has a space and a letter outside ASCII.
    pub root: PathBuf,
    pub repo: PathBuf,
    /// `WORKTEND_HOME`.
    pub home: PathBuf,
    pub binary: PathBuf,
    /// The whole environment of every command.
    pub env: Vec<(String, OsString)>,
    user: Option<u32>,
    _folder: tempfile::TempDir,
}

/// Waits for a condition, and fails with `what` if it never holds.
#[track_caller]
pub fn eventually<T>(what: impl Fn() -> String, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < DEADLINE, "never happened: {}", what());
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl World {
    /// A repository with one commit on `main`, and the scripted Pi as the agent.
    pub fn new() -> Self {
        Self::with_binary(env!("CARGO_BIN_EXE_worktend").into())
    }

    /// The same, with the binary that `scripts/smoke` has installed.
    pub fn installed() -> Self {
        let binary = std::env::var_os("WORKTEND_SMOKE_BINARY").expect("WORKTEND_SMOKE_BINARY must name the binary");
        Self::with_binary(std::fs::canonicalize(binary).unwrap())
    }

    pub fn with_binary(binary: PathBuf) -> Self {
        let folder = tempfile::Builder::new().prefix("wörk tend ").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (repo, home, user) = (root.join("repo"), root.join("state"), root.join("user"));
        for made in [&repo, &home, &user] {
            std::fs::create_dir(made).unwrap();
        }
        let git = which::which("git").unwrap();
        let path = std::env::join_paths([git.parent().unwrap(), Path::new("/usr/bin"), Path::new("/bin")]).unwrap();
        let env = [
            ("PATH", path),
            ("HOME", user.clone().into()),
            ("WORKTEND_HOME", home.clone().into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("TERM", "xterm-256color".into()),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value)).into();
        let world = Self { root, repo, home, binary, env, user: None, _folder: folder };
        std::fs::write(user.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n").unwrap();
        world.git(&["init", "--quiet", "--initial-branch=main"]);
        world.commit("README.md", "# Shop\n");
        world.configure("");
        world
    }

    /// Copies a program into the world, where any user can reach it, and puts it first on PATH.
    pub fn install(&mut self, program: &Path) -> PathBuf {
        let copy = self.root.join("bin").join(program.file_name().unwrap());
        // In another process, since a file that any thread here holds open for writing cannot be run.
        std::fs::create_dir_all(self.root.join("bin")).unwrap();
        assert!(self.program("install").args([program, &copy]).status().unwrap().success());
        self.put_on_path(self.root.join("bin"));
        copy
    }

    pub fn put_on_path(&mut self, folder: PathBuf) {
        let (_, path) = self.env.iter_mut().find(|(name, _)| name == "PATH").unwrap();
        *path = std::env::join_paths([folder].into_iter().chain(std::env::split_paths(path))).unwrap();
    }

    /// From here on, commands run without privilege, from a copy of the binary that has nothing beside it.
    pub fn become_an_ordinary_user(&mut self) {
        const NOBODY: u32 = 65534;
        self.binary = self.install(&self.binary.clone());
        if rustix::process::geteuid().is_root() {
            let mut give = self.program("chown");
            assert!(give.args(["-R", &format!("{NOBODY}:{NOBODY}")]).arg(&self.root).status().unwrap().success());
            self.user = Some(NOBODY);
        }
    }

    /// Replaces the user's settings with these and the scripted Pi.
    pub fn configure(&self, settings: &str) {
        let command = serde_json::json!([self.binary, "scripted-pi"]);
        self.write_settings(&format!("agent = \"pi\"\n{settings}\n[agents.pi]\ncommand = {command}\n"));
    }

    pub fn write_settings(&self, settings: &str) {
        std::fs::write(self.home.join("config.toml"), settings).unwrap();
    }

    /// Any program, in the repository, with the cleared environment.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.env.iter().cloned()).current_dir(&self.repo).stdin(Stdio::null());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(args);
        command
    }

    pub fn output(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    /// Runs a command that must succeed, and returns its stdout.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let output = self.output(args);
        assert!(output.status.success(), "{args:?}: {}{}", text(&output.stdout), text(&output.stderr));
        text(&output.stdout)
    }

    /// Runs a command that must exit with 1, and returns its stderr.
    #[track_caller]
    pub fn refused(&self, args: &[&str]) -> String {
        let output = self.output(args);
        assert_eq!(output.status.code(), Some(1), "{args:?}: {}{}", text(&output.stdout), text(&output.stderr));
        text(&output.stderr)
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let output = self.program("git").args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", text(&output.stderr));
        text(&output.stdout).trim_end().to_owned()
    }

    pub fn commit(&self, path: &str, content: &str) {
        let file = self.repo.join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, content).unwrap();
        self.git(&["add", "--", path]);
        self.git(&["commit", "--quiet", "--message", &format!("Write {path}")]);
    }

    /// Starts a task whose prompt is a script for the scripted Pi.
    #[track_caller]
    pub fn start(&self, name: &str, script: &str, flags: &[&str]) {
        self.ok(&[&["run", "--name", name, &format!("Do {name}\n#script\n{script}\n#end")], flags].concat());
    }

    #[track_caller]
    pub fn status(&self, name: &str) -> Value {
        serde_json::from_str(&self.ok(&["status", name, "--json"])).unwrap()
    }

    /// Waits until the task's JSON satisfies `reached`, and returns it.
    #[track_caller]
    pub fn until(&self, name: &str, reached: impl Fn(&Value) -> bool) -> Value {
        let what = || format!("{:#}\n{}", self.status(name), text(&self.output(&["logs", name]).stdout));
        eventually(what, || Some(self.status(name)).filter(&reached))
    }

    #[track_caller]
    pub fn until_phase(&self, name: &str, phase: &str) -> Value {
        self.until(name, |task| task["phase"] == phase)
    }

    /// Waits until the task is at rest, checks the exit code of `wait`, and returns the task's JSON.
    #[track_caller]
    pub fn rest(&self, name: &str, code: i32) -> Value {
        let waited = self.output(&["wait", name, "--timeout", &DEADLINE.as_secs().to_string()]);
        let task = self.status(name);
        assert_eq!(waited.status.code(), Some(code), "{task:#}\n{}", text(&self.output(&["logs", name]).stdout));
        task
    }

    pub fn worktree(&self, name: &str) -> PathBuf {
        self.ok(&["path", name]).trim_end().into()
    }

    /// What the agent of the task with this number wrote into its own session files.
    pub fn session_files(&self, task: usize) -> String {
        let files = std::fs::read_dir(self.home.join(format!("sessions/{task}"))).unwrap().flatten();
        files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect::<Vec<_>>().join("\n")
    }

    /// The usage that Pi itself recorded, as a check on Worktend's totals.
    pub fn tokens_in_session_files(&self, task: usize) -> u64 {
        let content = self.session_files(task);
        let entries = content.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.filter_map(|entry| entry["message"]["usage"]["totalTokens"].as_u64()).sum()
    }

    /// The live processes that were started under this world's home, with their command lines.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let own = format!("WORKTEND_HOME={}\0", self.home.display());
        let describe = |entry: std::fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let read = |file| std::fs::read(entry.path().join(file)).ok().map(|bytes| text(&bytes));
            read("environ")?.contains(&own).then_some((pid, read("cmdline")?.replace('\0', " ")))
        };
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(describe).collect()
    }

    /// The ids of this world's processes whose command line holds `words`.
    pub fn pids(&self, words: &str) -> Vec<i32> {
        self.processes().into_iter().filter(|(_, line)| line.contains(words)).map(|(pid, _)| pid).collect()
    }

    /// Like `pids`, without children between fork and exec, which still show their parent's command line.
    pub fn programs(&self, words: &str) -> Vec<i32> {
        const FORKED_WITHOUT_EXEC: u64 = 0x40;
        let is_program = |pid: &i32| {
            let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
            let flags: u64 = stat.rsplit(')').next()?.split_whitespace().nth(6)?.parse().ok()?;
            // Read again after the flags, since the exec may have come in between.
            let line = text(&std::fs::read(format!("/proc/{pid}/cmdline")).ok()?).replace('\0', " ");
            Some(flags & FORKED_WITHOUT_EXEC == 0 && line.contains(words))
        };
        self.pids(words).into_iter().filter(|pid| is_program(pid) == Some(true)).collect()
    }

    /// Waits for a program whose command line holds `words`, and returns its id.
    #[track_caller]
    pub fn pid(&self, words: &str) -> i32 {
        eventually(|| format!("a live {words}"), || self.programs(words).pop())
    }

    #[track_caller]
    pub fn until_no_process(&self) {
        eventually(|| format!("all ended: {:#?}", self.processes()), || self.processes().is_empty().then_some(()));
    }
}

pub fn kill(pid: i32) {
    if let Some(pid) = rustix::process::Pid::from_raw(pid) {
        let _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // Several rounds, since a keeper may start a supervisor while the first are killed.
        for _ in 0..20 {
            let left = self.processes();
            if left.is_empty() {
                break;
            }
            left.into_iter().for_each(|(pid, _)| kill(pid));
        }
    }
}
