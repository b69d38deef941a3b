use serde::{Deserialize, Serialize};

use super::{AgentEvent, LifecycleEvent, Moment, ObservedEvent, Source, WatchdogEvent};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Agent(AgentEvent),
    Observed(ObservedEvent),
    Watchdog(WatchdogEvent),
    Lifecycle(LifecycleEvent),
}

/// An event with who reported it and when. The reducer gives it its sequence number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamped {
    pub source: Source,
    pub at: Moment,
    pub event: Event,
}

macro_rules! event_from {
    ($($variant:ident($inner:ty)),+) => {$(
        impl From<$inner> for Event {
            fn from(event: $inner) -> Self {
                Self::$variant(event)
            }
        }
    )+};
}

event_from!(Agent(AgentEvent), Observed(ObservedEvent), Watchdog(WatchdogEvent), Lifecycle(LifecycleEvent));
