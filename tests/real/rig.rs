//! A world with one real agent in it, whose only provider is the scripted one.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use worktend::evidence::Tokens;

use crate::provider::{PROMPT, PROVIDER_ERROR, Provider, REASONING, Step, reply};
use crate::subjects::Subject;
use crate::support::{World, eventually, text};

pub const TASK: &str = "job";
pub const TOOL_OUTPUT: &str = "CANARY_TOOL_OUTPUT";
/// The verify command, which no agent needs leave to run. It waits for as long as the file `hold` exists.
pub const TEST: &str = "sh test.sh";
/// The part of the test that does the waiting.
const STRAY: &str = "stray.sh";

pub struct Rig {
    world: World,
    pub subject: &'static Subject,
    pub provider: Provider,
}

impl Deref for Rig {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

fn agents() -> PathBuf {
    std::env::var_os("WORKTEND_AGENTS").expect("run scripts/real-agents").into()
}

impl Rig {
    pub fn new(subject: &'static Subject) -> Self {
        Self::within(World::new(), subject)
    }

    /// The installed binary and a copy of an agent that is one file, for a user with no privilege.
    pub fn installed(subject: &'static Subject) -> Self {
        let mut rig = Self::within(World::installed(), subject);
        rig.world.install(&agents().join("bin").join(subject.agent));
        rig.world.become_an_ordinary_user();
        rig
    }

    fn within(mut world: World, subject: &'static Subject) -> Self {
        let (agents, provider) = (agents(), Provider::start());
        let set_up = (subject.set_up)(&provider.url, &agents);
        for (name, content) in set_up.files {
            let file = world.root.join("user").join(name);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, content).unwrap();
        }
        world.put_on_path(agents.join("bin"));
        std::fs::create_dir(world.root.join("tmp")).unwrap();
        world.env.push(("TMPDIR".into(), world.root.join("tmp").into()));
        world.env.extend(set_up.env.into_iter().map(|(name, value)| (name.to_owned(), value.into())));

        let held = format!("[ -e '{}' ]", world.root.join("hold").display());
        world.commit(STRAY, &format!("while {held}; do sleep 0.1; done\n"));
        // In a session of its own, where killing the agent's process group would miss it.
        world.commit("test.sh", &format!("echo {TOOL_OUTPUT}\nif {held}; then setsid -w sh {STRAY}; fi\n"));
        let rig = Self { world, subject, provider };
        rig.set_watchdog("");
        rig
    }

    pub fn set_watchdog(&self, policy: &str) {
        let Subject { agent, model, .. } = self.subject;
        let agent = format!("agent = \"{agent}\"\nagents.{agent}.model = \"{model}\"");
        self.write_settings(&format!("{agent}\nverify = \"{TEST}\"\n[watchdog]\nlate_watch_secs = 1\n{policy}"));
    }

    pub fn run(&self, steps: impl IntoIterator<Item = Step>) {
        self.provider.script(steps);
        self.ok(&["run", "--name", TASK, &format!("{PROMPT} do the work")]);
    }

    /// A reply that runs one command.
    pub fn shell(&self, command: &str) -> Step {
        reply([(self.subject.shell)(command)])
    }

    /// A path in the worktree, once there is one.
    pub fn file(&self, name: &str) -> PathBuf {
        Path::new(self.until(TASK, |task| task["state"] == "running")["worktree"].as_str().unwrap()).join(name)
    }

    pub fn hold_tests(&self) {
        std::fs::write(self.root.join("hold"), "").unwrap();
    }

    pub fn release_tests(&self) {
        std::fs::remove_file(self.root.join("hold")).unwrap();
    }

    /// Waits until a held test is running, and returns the ids of the processes that it left its session for.
    #[track_caller]
    pub fn until_test_is_held(&self) -> Vec<i32> {
        self.until(TASK, |task| task["phase"] == "Testing" && !self.pids(STRAY).is_empty());
        self.pids(STRAY)
    }

    /// Claude Code writes its session a moment after the fact, and one that was never written cannot be resumed.
    #[track_caller]
    pub fn until_session_is_written(&self) {
        let folders = [self.root.join("user"), self.home.join("sessions")];
        self.until(TASK, |_| self.program("grep").args(["-rqs", PROMPT]).args(&folders).status().unwrap().success());
    }

    #[track_caller]
    pub fn until_hangs(&self, count: usize) {
        let what = || format!("hang {count}: {:#}\n{}", self.status(TASK), self.ok(&["logs", TASK]));
        eventually(what, || (self.provider.record().hangs >= count).then_some(()));
    }

    /// Waits for `wait` to give this exit code, and checks all that must hold of any task at rest.
    #[track_caller]
    pub fn end(&self, code: i32) -> Value {
        let task = self.rest(TASK, code);
        let is_ours = |line: &str| line.contains("worktend") || line.starts_with("git ");
        let left: Vec<_> =
            self.processes().into_iter().filter(|(_, line)| !line.is_empty() && !is_ours(line)).collect();
        assert_eq!(left, [], "outlived the task");
        assert_eq!(task["skipped_lines"], 0);
        self.assert_usage(&task);
        self.assert_no_canary();
        task
    }

    #[track_caller]
    fn assert_usage(&self, task: &Value) {
        let (finished, announced) = {
            let record = self.provider.record();
            (record.finished, record.announced)
        };
        let sent = if self.subject.counts_cut_off { finished.plus(announced) } else { finished };
        let earlier = task["earlier_summaries"].as_array().unwrap().iter().map(|summary| &summary["usage"]);
        let generations: Vec<_> = earlier.chain([&task["usage"]]).collect();
        let sum = |key: &str| generations.iter().filter_map(|usage| usage[key].as_f64()).reduce(|a, b| a + b);
        let Tokens { input, output, cache_read, cache_write } = sent;
        let expected = [input, output, cache_read, cache_write].map(|count| (sent.total() > 0).then_some(count as f64));
        assert_eq!(["input", "output", "cache_read", "cache_write"].map(sum), expected, "{task:#}");

        let price =
            (input as f64 * 3.0 + output as f64 * 15.0 + cache_read as f64 * 0.3 + cache_write as f64 * 3.75) / 1e6;
        if !self.subject.priced || sent.total() == 0 {
            assert_eq!(task["usage"]["cost_usd"], json!(null));
        } else if generations.iter().all(|usage| usage["possibly_unattributed"] == false) {
            assert!(sum("cost_usd").is_some_and(|cost| (cost - price).abs() < 1e-8), "not {price}: {task:#}");
        } else {
            assert!(sum("cost_usd").unwrap_or(0.0) < price + 1e-8, "above {price}: {task:#}");
        }
    }

    #[track_caller]
    pub fn assert_no_canary(&self) {
        for args in
            [&["status"][..], &["status", TASK], &["status", TASK, "--json"], &["tui-dump", TASK, "--height", "99"]]
        {
            let shown = self.ok(args);
            assert!(shown.contains(TASK) && !shown.contains("CANARY"), "{args:?}: {shown}");
        }
        let output = self.ok(&["output", TASK]);
        assert!(![REASONING, PROVIDER_ERROR, TOOL_OUTPUT].iter().any(|canary| output.contains(canary)), "{output}");
        self.assert_no_reasoning_in(&self.home);
    }

    /// `sessions` holds the agents' own files.
    pub fn assert_no_reasoning_in(&self, folder: &Path) {
        for entry in std::fs::read_dir(folder).unwrap().flatten().filter(|entry| entry.file_name() != "sessions") {
            match entry.file_type().unwrap() {
                kind if kind.is_dir() => self.assert_no_reasoning_in(&entry.path()),
                kind if kind.is_file() => {
                    let content = text(&std::fs::read(entry.path()).unwrap_or_default());
                    assert!(!content.contains(REASONING), "{}", entry.path().display());
                }
                _ => {}
            }
        }
    }
}
