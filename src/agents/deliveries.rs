//! Gives every message for an agent exactly one `Notice::Delivery`, and no run an end before that.

use super::{Notice, Outbox};
use crate::evidence::{AgentEvent, MessageId, Settlement};

#[derive(Default)]
pub struct Deliveries {
    gate: Gate,
    saved: bool,
    unconfirmed: Vec<MessageId>,
    /// Those of them that wait in the agent's own queue, which dies with its run.
    enqueued: Vec<MessageId>,
    /// A run that settles while a message is on its way is not over unless the agent refuses the message.
    withheld: Option<Settlement>,
}

enum Gate {
    /// Messages wait until the first prompt is accepted, which they could otherwise overtake.
    Waiting(Vec<(MessageId, String)>),
    Open,
    /// Aborted, refused or not attested: no prompt goes out any more.
    Closed,
}

impl Default for Gate {
    fn default() -> Self {
        Self::Waiting(Vec::new())
    }
}

impl Deliveries {
    /// Whether to send the message now. If not, it is kept for `open` or reported as undelivered.
    pub fn admit(&mut self, id: MessageId, text: &str, out: &mut Outbox) -> bool {
        match &mut self.gate {
            Gate::Waiting(unsent) => unsent.push((id, text.to_owned())),
            Gate::Open => self.unconfirmed.push(id),
            Gate::Closed => out.notices.push(Notice::Delivery { id, delivered: false }),
        }
        matches!(self.gate, Gate::Open)
    }

    /// The first prompt was accepted. Returns the messages that waited, to be said again.
    pub fn open(&mut self) -> Vec<(MessageId, String)> {
        let Gate::Waiting(unsent) = &mut self.gate else { return Vec::new() };
        let unsent = std::mem::take(unsent);
        self.gate = Gate::Open;
        unsent
    }

    /// The session holds a prompt. Only the first is news.
    pub fn prompt_saved(&mut self, out: &mut Outbox) {
        if !std::mem::replace(&mut self.saved, true) {
            out.emit(AgentEvent::SessionSaved);
        }
    }

    /// For an agent that replies at once, but shows the message to its model only between requests.
    pub fn enqueue(&mut self, which: impl Fn(MessageId) -> bool, accepted: bool, out: &mut Outbox) {
        match accepted {
            true => self.enqueued.extend(self.unconfirmed.iter().copied().find(|id| which(*id))),
            false => self.confirm(which, false, out),
        }
    }

    /// Such an agent has put a prompt into its session: the first, or else the oldest message.
    pub fn prompt_taken(&mut self, out: &mut Outbox) {
        if self.saved { self.confirm(|_| true, true, out) } else { self.prompt_saved(out) }
    }

    pub fn confirm(&mut self, which: impl Fn(MessageId) -> bool, delivered: bool, out: &mut Outbox) {
        let Some(id) = self.unconfirmed.extract_if(.., |id| which(*id)).next() else { return };
        out.notices.push(Notice::Delivery { id, delivered });
        if let Some(settlement) = self.withheld.take().filter(|_| !delivered) {
            self.settle(settlement, out);
        }
    }

    pub fn settle(&mut self, settlement: Settlement, out: &mut Outbox) {
        for left in std::mem::take(&mut self.enqueued) {
            self.confirm(|id| id == left, false, out);
        }
        if self.unconfirmed.is_empty() {
            out.emit(AgentEvent::Settled(settlement));
        } else {
            self.withheld = Some(settlement);
        }
    }

    /// Lets no further message out. Those on their way still await their `confirm`.
    pub fn close(&mut self, out: &mut Outbox) {
        if let Gate::Waiting(unsent) = std::mem::replace(&mut self.gate, Gate::Closed) {
            out.notices.extend(unsent.into_iter().map(|(id, _)| Notice::Delivery { id, delivered: false }));
        }
    }

    /// Closes, because the run cannot begin.
    pub fn give_up(&mut self, why: AgentEvent, out: &mut Outbox) {
        self.close(out);
        out.emit(why);
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.gate, Gate::Closed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: MessageId = MessageId(1);

    #[test]
    fn a_run_ends_under_a_message_only_if_the_message_is_refused() {
        for (delivered, events) in [(true, vec![]), (false, vec![AgentEvent::Settled(Settlement::Completed)])] {
            let (mut deliveries, mut out) = (Deliveries::default(), Outbox::default());
            deliveries.open();
            assert!(deliveries.admit(FIRST, "more", &mut out));
            deliveries.settle(Settlement::Completed, &mut out);
            assert_eq!(out.events, []);
            deliveries.confirm(|id| id == FIRST, delivered, &mut out);
            deliveries.confirm(|id| id == FIRST, delivered, &mut out);
            assert_eq!((out.notices, out.events), (vec![Notice::Delivery { id: FIRST, delivered }], events));
        }
    }

    #[test]
    fn a_message_that_never_went_out_is_reported() {
        let (mut deliveries, mut out) = (Deliveries::default(), Outbox::default());
        assert!(!deliveries.admit(FIRST, "early", &mut out));
        deliveries.close(&mut out);
        assert!(!deliveries.admit(FIRST.next(), "late", &mut out));
        assert_eq!(deliveries.open(), []);
        assert_eq!(out.notices, [FIRST, FIRST.next()].map(|id| Notice::Delivery { id, delivered: false }));
    }
}
