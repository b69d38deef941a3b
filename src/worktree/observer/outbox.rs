//! Gathers what was seen into batches: at most 10 a second, and churn alone at most once a second.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::evidence::{Change, Churn, ObservedEvent, ObserverHealth};

const BATCH_GAP: Duration = Duration::from_millis(100);
const CHURN_GAP: Duration = Duration::from_secs(1);

pub struct Outbox {
    report: Box<dyn FnMut(Vec<ObservedEvent>) + Send>,
    events: Vec<ObservedEvent>,
    churn: BTreeMap<Churn, u64>,
    health: Option<ObserverHealth>,
    changed_files: u64,
    next_batch: Instant,
    next_churn: Instant,
}

impl Outbox {
    pub fn new(report: impl FnMut(Vec<ObservedEvent>) + Send + 'static) -> Self {
        let now = Instant::now();
        Self {
            report: Box::new(report),
            events: Vec::new(),
            churn: BTreeMap::new(),
            health: None,
            changed_files: 0,
            next_batch: now,
            next_churn: now,
        }
    }

    pub fn changed(&mut self, mut change: Change) {
        self.changed_files = change.changed_files;
        self.events.retain(|event| {
            let ObservedEvent::Changed(earlier) = event else { return true };
            change.writes += earlier.writes;
            false
        });
        self.events.push(ObservedEvent::Changed(change));
    }

    pub fn churned(&mut self, reason: Churn) {
        if self.churn.is_empty() {
            // Churn often comes just before a change, which must not find the batch spent.
            self.next_churn = Instant::now() + CHURN_GAP;
        }
        *self.churn.entry(reason).or_default() += 1;
    }

    pub fn reconciled(&mut self, changed_files: u64) {
        self.changed_files = changed_files;
        self.events.push(ObservedEvent::Reconciled { changed_files });
    }

    /// Reports a count that has moved with no change, as when an ignore file hides files.
    pub fn recounted(&mut self, changed_files: u64) {
        if changed_files != self.changed_files {
            self.reconciled(changed_files);
        }
    }

    pub fn health(&mut self, health: ObserverHealth) {
        if self.health.replace(health) != Some(health) {
            self.events.push(ObservedEvent::Health(health));
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        let churn_due = (!self.churn.is_empty()).then(|| self.next_churn.max(self.next_batch));
        if self.events.is_empty() { churn_due } else { Some(self.next_batch) }
    }

    pub fn send_if_due(&mut self) {
        let now = Instant::now();
        if self.next_due().is_some_and(|due| due <= now) {
            self.send(self.next_churn <= now);
        }
    }

    pub fn send_now(&mut self) {
        self.send(true);
    }

    pub fn stop(&mut self) {
        self.health(ObserverHealth::Stopped);
        self.send_now();
    }

    fn send(&mut self, with_churn: bool) {
        let mut batch = std::mem::take(&mut self.events);
        if with_churn {
            let churn = std::mem::take(&mut self.churn);
            batch.extend(churn.into_iter().map(|(reason, count)| ObservedEvent::Churned { reason, count }));
        }
        if !batch.is_empty() {
            self.next_batch = Instant::now() + BATCH_GAP;
            (self.report)(batch);
        }
    }
}
