//! Ends a process epoch: proves that its processes are gone, and counts what only its session file knows.

use anyhow::Result;

use super::{Supervisor, marker};
use crate::agent_process::{Report, TERMINATE_GRACE};
use crate::agents;
use crate::evidence::{AgentEvent, FenceReport, Hold, Seq, WatchdogEvent};
use crate::lifecycle::{self, Duty};
use crate::platform;
use crate::progress::Stage;
use crate::recording::receipts;
use crate::watchdog::Process;

/// The number of a task's events before any supervisor has acted: `Created` and `Supervised`.
const UNTOUCHED: Seq = Seq(2);

impl Supervisor {
    /// Every takeover fences first, also when the store knows of no process.
    pub(super) fn take_over(&mut self) -> Result<()> {
        if self.task.seq <= UNTOUCHED {
            return Ok(());
        }
        self.change(|change| lifecycle::takeover(change.task()).map_or(Ok(()), |event| change.record(event)))?;
        if self.task.run.stage == Stage::Started && self.task.summary.is_none() {
            self.start_observer();
        }
        if self.duty() != Duty::Fence && self.sweep()?.is_some() {
            self.reconcile()?;
        }
        Ok(())
    }

    pub(super) fn fence(&mut self) -> Result<()> {
        if let Some(agent) = self.agent.as_mut().filter(|_| self.task.run.settled.is_none()) {
            agent.process.abort();
        }
        self.end_epoch(|_| true)
    }

    /// A settled agent has had its say: while it is stopped, only its usage still counts.
    pub(super) fn stop(&mut self) -> Result<()> {
        // A question may have been posted, or a message sent, just before the agent settled.
        self.agent.iter_mut().for_each(super::Running::drain);
        self.ingest_agent()?;
        self.answer_bell()?;
        if self.duty() != Duty::Stop {
            return Ok(());
        }
        self.end_epoch(|report| matches!(report, Report::Event(AgentEvent::Receipt(_))))
    }

    fn end_epoch(&mut self, keep: impl Fn(&Report) -> bool) -> Result<()> {
        let fenced = self.sweep()?;
        let mut last_words = self.agent.as_mut().map(|agent| agent.process.take()).unwrap_or_default();
        last_words.retain(keep);
        self.ingest_reports(&last_words)?;
        self.agent = None;
        let Some(report) = fenced else { return Ok(()) };
        self.reconcile()?;
        self.catch_up()?;
        self.change(|change| match change.task().watch.process {
            Process::Running | Process::Fencing(_) => change.record(WatchdogEvent::Fenced(report.clone())),
            _ => Ok(()),
        })
    }

    /// Ends every process of the task. If one will not die, the task is held and there is no report.
    pub(super) fn sweep(&mut self) -> Result<Option<FenceReport>> {
        let spare = &self.settings.spare_processes;
        let fenced = match &mut self.agent {
            Some(agent) => agent.process.fence(spare),
            None => platform::fence(&marker(&self.store.home, self.task.id), spare, TERMINATE_GRACE),
        };
        match fenced {
            Ok(report) => Ok(Some(FenceReport {
                stopped: report.ended.try_into().unwrap_or(u32::MAX),
                spared: report.spared.into_iter().map(|process| process.name).take(16).collect(),
                best_effort: report.best_effort,
            })),
            Err(error) => {
                self.note(error);
                self.change(|change| change.record(WatchdogEvent::Held(Hold::Unkillable))).map(|()| None)
            }
        }
    }

    /// Counts the receipts in the agent's session file. Those that the stream gave are repeats.
    fn reconcile(&mut self) -> Result<()> {
        let Some((session, agent)) = self.task.session.as_ref().zip(agents::find(self.task.spec.agent.as_str())) else {
            return Ok(());
        };
        // What a session used before it was taken up is not charged to the task.
        let receipts = receipts(agent, session, self.store.inherited_bytes(self.task.id, &session.id)?);
        self.change(|change| receipts.iter().try_for_each(|receipt| change.record(receipt.clone())))
    }
}
