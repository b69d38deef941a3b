use crate::evidence::codes;

codes! {
    /// The one label of a task.
    Phase {
        Done = "Done",
        Failed = "Failed",
        Cancelled = "Cancelled",
        Stalled = "Stalled",
        Fencing = "Fencing",
        Resuming = "Resuming",
        Suspect = "Suspect",
        WaitingUser = "Waiting user",
        Queued = "Queued",
        Preparing = "Preparing",
        WaitingProvider = "Waiting provider",
        Thinking = "Thinking",
        Generating = "Generating",
        Writing = "Writing",
        Testing = "Testing",
        Tool = "Tool",
        Unknown = "Unknown",
    }
}

codes! {
    /// Whose word a phase is.
    PhaseSource {
        Kernel = "kernel",
        Watchdog = "watchdog",
        Agent = "receipt-proven",
        Nothing = "nothing open",
    }
}

codes! {
    State {
        Queued = "queued",
        Preparing = "preparing",
        Running = "running",
        Waiting = "waiting",
        Done = "done",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

impl Phase {
    pub fn source(self) -> PhaseSource {
        use Phase::*;
        match self {
            Done | Failed | Cancelled | WaitingUser | Queued | Preparing => PhaseSource::Kernel,
            Stalled | Fencing | Resuming | Suspect => PhaseSource::Watchdog,
            WaitingProvider | Thinking | Generating | Writing | Testing | Tool => PhaseSource::Agent,
            Unknown => PhaseSource::Nothing,
        }
    }
}

impl State {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Cancelled)
    }
}
