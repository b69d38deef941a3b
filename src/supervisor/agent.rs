//! Launches the agent, and passes its events in and the user's messages out.

use std::collections::HashMap;
use std::os::fd::AsFd;
use std::time::Duration;

use anyhow::Result;

use super::prompt::{self, BRIEFING};
use super::{Supervisor, TaskEnvironment};
use crate::agent_process::AgentProcess;
use crate::agents::{ASK_COMMAND, Launch, Purpose, TestCommands};
use crate::evidence::{
    AgentEvent, Ending, FenceCause, Hold, LifecycleEvent, MessageId, Moment, Reason, Source, WaitId, WatchdogEvent,
};
use crate::lifecycle::Duty;
use crate::platform;
use crate::progress::{Response, Task};
use crate::store::Reader;
use crate::watchdog::{self, Process, WatchState};

/// Deltas are stored this often. Anything that changes the phase is stored at once.
const BATCH: Duration = Duration::from_millis(100);
/// Waking for every delta doubles the cost, so a stream is left to gather this long for each task that may be running.
/// A few agents are heard at once, and many share 2,000 wakings a second.
const PAUSE_PER_TASK: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
const RECOUNT_SECS: u64 = 2;
/// Past this much in one batch, pausing would fill the pipe and hold the agent up.
const FLOOD_BYTES: usize = 48 << 10;

pub(super) struct Running {
    pub process: AgentProcess,
    /// The tuple that this process was started under, and that all its events carry.
    pub source: Source,
    /// The agent's own ids of the waits that block it.
    pub requests: HashMap<WaitId, String>,
    /// Messages in the opening prompt. They are delivered once the agent acts on it.
    pub opening: Vec<MessageId>,
    pub stored_at: Moment,
    pub batch_bytes: usize,
    /// Whether the batch just stored was a full one of deltas, so that more are likely to follow.
    streaming: bool,
    /// How long deltas gather, and when the tasks were counted for that.
    pause: Option<(Duration, Moment)>,
    newest_sent: MessageId,
}

impl Running {
    pub fn drain(&mut self) {
        self.batch_bytes += self.process.read();
    }

    fn pause(&mut self, store: &Reader, max_parallel: u32, now: Moment) -> Result<Duration> {
        if let Some((pause, _)) = self.pause.filter(|(_, counted)| !now.has_reached(counted.plus_secs(RECOUNT_SECS))) {
            return Ok(pause);
        }
        let pause = (PAUSE_PER_TASK * max_parallel.min(store.count_unfinished()? as u32)).min(LONGEST_PAUSE);
        Ok(self.pause.insert((pause, now)).0)
    }

    /// When what was read must be in the store, if anything was.
    fn store_by(&self, task: &Task) -> Option<Moment> {
        let response = task.activity.response;
        let only_counts = |event: &AgentEvent| match event {
            AgentEvent::Text { .. } | AgentEvent::Arguments { .. } => response == Some(Response::Generating),
            AgentEvent::Reasoning => response == Some(Response::Thinking),
            AgentEvent::TokenSample { .. } | AgentEvent::ToolProgressed { .. } | AgentEvent::Skipped { .. } => true,
            _ => false,
        };
        match self.process.waiting_events() {
            Some([]) => None,
            Some(events) if task.watch.state == WatchState::Active && events.iter().all(only_counts) => {
                Some(self.stored_at.plus(BATCH))
            }
            _ => Some(self.stored_at),
        }
    }
}

impl Supervisor {
    pub(super) fn launch(&mut self) -> Result<()> {
        if !self.task.spec.worktree.is_dir() {
            return self
                .conclude(&Duty::Launch, |change| change.record(WatchdogEvent::Held(Hold::WorktreeMissing)))
                .map(drop);
        }
        self.catch_up()?;
        self.start_observer();
        let mut opening = None;
        self.conclude(&Duty::Launch, |change| {
            opening = Some(prompt::opening(change.store, change.task())?);
            change.record(LifecycleEvent::ProcessStarted)
        })?;
        let Some(opening) = opening else { return Ok(()) };
        match self.spawn() {
            Ok(mut process) => {
                process.tell(|adapter, out| adapter.start(&opening, out));
                self.agent = Some(Running {
                    process,
                    source: self.task.source,
                    requests: HashMap::new(),
                    opening: self.task.inbox.iter().map(|mail| mail.id).collect(),
                    stored_at: platform::now(),
                    batch_bytes: 0,
                    streaming: false,
                    pause: None,
                    newest_sent: self.task.last_message,
                });
                Ok(())
            }
            Err(error) => {
                self.note(format_args!("{error:#}"));
                self.fail(&Duty::Watch, Reason::Launch)
            }
        }
    }

    fn spawn(&self) -> Result<AgentProcess> {
        let (task, settings) = (&self.task, &self.settings);
        let installed = settings.installed_agent(Some(task.spec.agent.as_str()))?;
        let launch = Launch {
            purpose: Purpose::Task {
                resume: task.session.clone().filter(|_| task.session_saved),
                briefing: BRIEFING.to_owned(),
                allowed_commands: settings.verify.iter().cloned().chain([ASK_COMMAND.to_owned()]).collect(),
                mailbox: self.home().mailbox(task.id),
            },
            model: task.spec.model.clone(),
            cwd: task.spec.worktree.clone(),
            folder: self.home().sessions(task.id),
            unique: uuid::Uuid::new_v4().to_string(),
            tests: TestCommands::with(settings.verify.iter().chain(&settings.test_commands).map(String::as_str)),
        };
        let (environment, stderr) = (TaskEnvironment::of(self.home(), task), self.log.try_clone()?);
        AgentProcess::spawn(&installed, launch, environment.marker, |command| {
            environment.set_variables(command.stderr(stderr));
        })
    }

    /// Ends the task as Failed once nothing of it is left running.
    pub(super) fn fail(&mut self, duty: &Duty, reason: Reason) -> Result<()> {
        if self.sweep()?.is_some() {
            self.conclude(duty, |change| change.record(LifecycleEvent::Ended(Ending::Failed(reason))))?;
        }
        Ok(())
    }

    /// One round of sending, waiting and storing.
    pub(super) fn watch(&mut self) -> Result<()> {
        self.send_mail()?;
        let Some(agent) = &mut self.agent else { return self.agent_died() };
        let (now, store_by) = (platform::now(), agent.store_by(&self.task));
        // Events are stored before the lines that follow from them go out.
        if store_by.is_none_or(|due| !now.has_reached(due)) {
            agent.process.write();
        }
        let pausing = (store_by.is_some() || std::mem::take(&mut agent.streaming)) && agent.batch_bytes < FLOOD_BYTES;
        let pause = pausing.then(|| agent.pause(&self.store, self.settings.max_parallel.get(), now)).transpose()?;
        let deadlines = [store_by, watchdog::next_step(&self.task.watch).map(|step| step.0)];
        let timeout = deadlines.into_iter().flatten().map(|deadline| deadline.since(now)).chain(pause).min();
        let woken = agent.process.wait(!pausing, Some(self.bell.as_fd()), timeout);
        agent.drain();
        let exited = woken.exited && agent.process.has_exited();
        let store_by = agent.store_by(&self.task);
        if exited || store_by.is_some_and(|due| platform::now().has_reached(due)) {
            agent.streaming = pausing && agent.batch_bytes < FLOOD_BYTES && store_by != Some(agent.stored_at);
            self.ingest_agent()?;
        }
        if woken.also {
            self.bell.silence();
            self.answer_bell()?;
        }
        if exited { self.agent_died() } else { Ok(()) }
    }

    fn agent_died(&mut self) -> Result<()> {
        self.catch_up()?;
        self.conclude(&Duty::Watch, |change| change.record(WatchdogEvent::FenceOpened(FenceCause::AgentDied))).map(drop)
    }

    fn send_mail(&mut self) -> Result<()> {
        loop {
            let Some(agent) = self.agent.as_mut().filter(|_| self.task.watch.process == Process::Running) else {
                return Ok(());
            };
            let Some(&mail) = self.task.inbox.iter().find(|mail| mail.id > agent.newest_sent) else { return Ok(()) };
            agent.newest_sent = mail.id;
            if let Some(request) = mail.answers.and_then(|wait| agent.requests.remove(&wait)) {
                let answer = self.store.message(self.task.id, mail.id)?;
                agent.process.tell(|adapter, out| adapter.answer(&request, &answer, out));
                self.change(|change| change.record(LifecycleEvent::MessageSettled { id: mail.id, delivered: true }))?;
            } else {
                let text = prompt::message(&self.store, &self.task, mail)?;
                agent.process.tell(|adapter, out| adapter.say(mail.id, &text, out));
            }
        }
    }
}
