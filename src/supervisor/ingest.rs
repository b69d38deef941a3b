//! Moves evidence from the agent and the observer into the store.

use std::sync::mpsc::{Receiver, channel};

use anyhow::Result;

use super::Supervisor;
use super::mailbox::open_wait;
use crate::agent_process::Report;
use crate::agents::Notice;
use crate::evidence::{AgentEvent, Answer, LifecycleEvent, MessageId, Moment, ObservedEvent, Source, Stamped, WaitId};
use crate::platform;
use crate::store::{Change, Piece, Text, allowance};
use crate::worktree::observer::Observer;

pub(super) struct Watcher {
    observer: Observer,
    batches: Receiver<(Moment, Vec<ObservedEvent>)>,
}

/// What a batch of reports asks of the running agent, once it is stored.
#[derive(Default)]
struct Sequel {
    opened: Vec<(WaitId, String)>,
    allowed: Vec<String>,
    opening_settled: bool,
}

impl Supervisor {
    pub(super) fn start_observer(&mut self) {
        let (None, Some(base)) = (&self.watcher, &self.task.base) else { return };
        let ((sender, batches), ring) = (channel(), self.bell.ringer());
        let observer = Observer::start(self.task.spec.worktree.clone(), base.to_string(), move |events| {
            if sender.send((platform::now(), events)).is_ok() {
                ring();
            }
        });
        self.watcher = Some(Watcher { observer, batches });
    }

    /// Stores everything that has happened so far, so that a decision falls after it and not before.
    pub(super) fn catch_up(&mut self) -> Result<()> {
        if let Some(watcher) = &self.watcher {
            watcher.observer.flush();
        }
        self.agent.iter_mut().for_each(super::Running::drain);
        self.ingest_agent()?;
        self.answer_bell()
    }

    pub(super) fn ingest_observed(&mut self) -> Result<()> {
        let batches: Vec<_> = self.watcher.iter().flat_map(|watcher| watcher.batches.try_iter()).collect();
        if batches.is_empty() {
            return Ok(());
        }
        self.change(|change| {
            for (at, event) in batches.iter().flat_map(|(at, events)| events.iter().map(move |event| (*at, event))) {
                change.report(&Stamped { source: change.task().source, at, event: event.clone().into() })?;
            }
            Ok(())
        })
    }

    pub(super) fn ingest_agent(&mut self) -> Result<()> {
        let reports = self.agent.as_mut().map(|agent| agent.process.take()).unwrap_or_default();
        self.ingest_reports(&reports)
    }

    pub(super) fn ingest_reports(&mut self, reports: &[Report]) -> Result<()> {
        let Some(agent) = self.agent.as_mut().filter(|_| !reports.is_empty()) else { return Ok(()) };
        (agent.stored_at, agent.batch_bytes) = (platform::now(), 0);
        let (source, at, opening, requests) =
            (agent.source, agent.stored_at, agent.opening.clone(), agent.requests.clone());
        let sequel = self.change(|change| {
            let mut sequel = Sequel::default();
            for report in reports {
                let current = change.task().source == source && change.task().summary.is_none();
                match report {
                    Report::Event(event) => store_event(change, source, at, event, &opening, &mut sequel)?,
                    Report::Answer(part) if current => change.put_output(&Piece::Answer(part.clone()))?,
                    Report::Notice(notice) if current => {
                        let known = requests.iter().map(|(id, request)| (*id, request.clone()));
                        store_notice(change, notice, known.chain(sequel.opened.clone()), &mut sequel)?;
                    }
                    Report::Answer(_) | Report::Notice(_) => {}
                }
            }
            Ok(sequel)
        })?;
        let Some(agent) = &mut self.agent else { return Ok(()) };
        agent.requests.extend(sequel.opened);
        if sequel.opening_settled {
            agent.opening.clear();
        }
        for request in sequel.allowed {
            agent.process.tell(|adapter, out| adapter.answer(&request, &Answer::Allow, out));
        }
        Ok(())
    }
}

fn store_event(
    change: &mut Change,
    source: Source,
    at: Moment,
    event: &AgentEvent,
    opening: &[MessageId],
    sequel: &mut Sequel,
) -> Result<()> {
    // A resumed session that asks its provider has the prompt; one that settles first never took it.
    let delivered =
        matches!(event, AgentEvent::RequestStarted { .. } | AgentEvent::Text { .. } | AgentEvent::ToolStarted(_));
    let decides = delivered || matches!(event, AgentEvent::Settled(_));
    if decides && change.task().source == source && !std::mem::replace(&mut sequel.opening_settled, true) {
        for &id in opening {
            change.record(LifecycleEvent::MessageSettled { id, delivered })?;
        }
    }
    change.report(&Stamped { source, at, event: event.clone().into() }).map(drop)
}

fn store_notice(
    change: &mut Change,
    notice: &Notice,
    requests: impl Iterator<Item = (WaitId, String)>,
    sequel: &mut Sequel,
) -> Result<()> {
    match notice {
        Notice::Asked { request, kind, text } => {
            if change.store.text(change.task().id, Text::Note(&allowance(text)))?.is_some() {
                sequel.allowed.push(request.clone());
            } else {
                sequel.opened.push((open_wait(change, *kind, text)?, request.clone()));
            }
        }
        Notice::Withdrawn { request } => {
            for (id, _) in requests.filter(|(_, known)| known == request) {
                if change.task().waits.iter().any(|wait| wait.id == id) {
                    change.record(LifecycleEvent::WaitClosed { id, answer: None })?;
                }
            }
        }
        &Notice::Delivery { id, delivered } => change.record(LifecycleEvent::MessageSettled { id, delivered })?,
    }
    Ok(())
}
