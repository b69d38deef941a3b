//! Drives one agent process from its prompt to its answer.

use std::os::fd::AsFd;

use anyhow::Result;

use super::{ActivityLine, Cancel, answer};
use crate::agent_process::{AgentProcess, Report};
use crate::agents::{AnswerPart, Launch, Notice, Purpose, TestCommands};
use crate::config::InstalledAgent;
use crate::error::user_error;
use crate::evidence::{AgentEvent, Moment, Policy, Reason, Settlement, TaskSpec};
use crate::home::{Home, open_private};
use crate::platform::{self, Marker};
use crate::progress::{Counted, Task};
use crate::watchdog;

/// The agent that edits, and where it keeps its files.
#[derive(Clone)]
pub struct Editor {
    pub home: Home,
    pub installed: InstalledAgent,
    pub policy: Policy,
}

/// What a turn shows while it runs. Reasoning is never part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Activity(ActivityLine),
    Answer(AnswerPart),
}

pub(super) struct Reply {
    /// The last whole response.
    pub text: String,
    pub task: Task,
}

impl Editor {
    /// None if it was cancelled. Either way, no process is left.
    pub(super) fn ask(
        &self,
        turn: &str,
        prompt: &str,
        cancel: &Cancel,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Option<Reply>> {
        if cancel.is_raised() {
            return Ok(None);
        }
        progress(Progress::Activity(ActivityLine::default()));
        // In an empty folder the agent finds no project settings to run and no files to send.
        let folder = self.home.scratch("edit-")?;
        let launch = Launch {
            purpose: Purpose::Edit { system_prompt: answer::SYSTEM_PROMPT.to_owned() },
            model: self.installed.model.clone(),
            cwd: folder.path().to_owned(),
            folder: folder.path().to_owned(),
            unique: turn.to_owned(),
            tests: TestCommands::default(),
        };
        let log = open_private(&self.log())?;
        log.set_len(0)?;
        let mut process = AgentProcess::spawn(&self.installed, launch, Marker::new(turn), |command| {
            command.stderr(log);
        })?;
        process.tell(|adapter, out| adapter.start(prompt, out));
        let reply = self.listen(&mut process, cancel, progress);
        if matches!(reply, Ok(None)) {
            process.abort();
        }
        process.fence(&[])?;
        reply
    }

    fn listen(
        &self,
        process: &mut AgentProcess,
        cancel: &Cancel,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Option<Reply>> {
        let mut heard = Heard::new(self.policy, platform::now());
        loop {
            process.write();
            let silent_at = watchdog::next_step(&heard.task.watch).map(|(at, _)| at);
            let woken = process.wait(true, Some(cancel.as_fd()), silent_at.map(|at| at.since(platform::now())));
            if woken.also {
                return Ok(None);
            }
            process.read();
            let (exited, now) = (woken.exited && process.has_exited(), platform::now());
            for report in process.take() {
                heard.take(report, now, progress)?;
            }
            return match heard.task.run.settled {
                Some(Settlement::Completed) => Ok(Some(Reply { text: heard.whole, task: heard.task })),
                Some(Settlement::Failed(reason)) => Err(self.failure(reason)),
                Some(Settlement::Limited { .. }) => Err(self.failure(Reason::RateLimit)),
                Some(Settlement::Aborted) => Err(self.failure(Reason::Interrupted)),
                None if exited => Err(self.failure(Reason::Interrupted)),
                None if watchdog::due(&heard.task.watch, now).is_some() => Err(user_error(
                    format!("the agent was silent for {} s", self.policy.meaningful_silence_secs.get()),
                    "Try again, or raise `meaningful_silence_secs` in the settings.",
                )),
                None => continue,
            };
        }
    }

    fn failure(&self, reason: Reason) -> anyhow::Error {
        let (agent, shorter) = (self.installed.agent, "Edit a part at a time, with `--lines`.");
        let log = format!("What it printed is in {}. `worktend doctor` checks the set-up.", self.log().display());
        let (what, hint) = match reason {
            Reason::Auth => ("is not signed in, or its key was refused", agent.sign_in_hint),
            Reason::RateLimit => ("has reached its rate or usage limit", "Try again later, or with another `--agent`."),
            Reason::Provider => ("got errors from its provider", "Check the model's name, or try again later."),
            Reason::Context => ("has no room for so long a text", shorter),
            Reason::Truncated => ("gave a truncated answer: the model reached its output limit", shorter),
            Reason::Refused => ("refused the request", log.as_str()),
            _ => ("stopped before it had answered", log.as_str()),
        };
        user_error(format!("the agent {} {what}", agent.name), hint)
    }

    /// The newest turn's stderr.
    fn log(&self) -> std::path::PathBuf {
        self.home.root.join("logs/edit.log")
    }
}

/// The fold of all that the agent has reported.
struct Heard {
    task: Task,
    counted: Counted,
    line: ActivityLine,
    streaming: String,
    whole: String,
}

impl Heard {
    fn new(policy: Policy, at: Moment) -> Self {
        let (counted, line, streaming, whole) = Default::default();
        Self { task: Task::unsupervised(TaskSpec::default(), policy, at), counted, line, streaming, whole }
    }

    fn take(&mut self, report: Report, at: Moment, progress: &mut dyn FnMut(Progress)) -> Result<()> {
        match report {
            Report::Event(event) => self.take_event(&event, at, progress),
            Report::Answer(part) => {
                match &part {
                    AnswerPart::Text(text) => self.streaming.push_str(text),
                    AnswerPart::End => self.whole = std::mem::take(&mut self.streaming),
                    AnswerPart::Discard => self.streaming.clear(),
                }
                progress(Progress::Answer(part));
            }
            Report::Notice(Notice::Asked { .. }) => {
                let hint = "Say more exactly what you want, or start a task with `worktend run`.";
                return Err(user_error("the agent asked a question, which an edit turn cannot answer", hint));
            }
            Report::Notice(_) => {}
        }
        Ok(())
    }

    fn take_event(&mut self, event: &AgentEvent, at: Moment, progress: &mut dyn FnMut(Progress)) {
        self.task.apply_current(event.clone(), at, &mut self.counted);
        if self.line.follow(&self.task, event) {
            progress(Progress::Activity(self.line.clone()));
        }
    }
}
