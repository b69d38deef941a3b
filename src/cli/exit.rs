use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use crate::error::hint_of;
use crate::evidence::SafeText;
use crate::progress::{Phase, Task};

pub const TIMED_OUT: u8 = 124;

/// The exit code of a task that has ended or needs its user; none while it still works.
pub fn code_at_rest(task: &Task) -> Option<u8> {
    match task.phase {
        Phase::Done => Some(0),
        Phase::Failed => Some(1),
        Phase::Stalled => Some(3),
        Phase::WaitingUser => Some(4),
        Phase::Cancelled => Some(130),
        _ => None,
    }
}

pub fn report(error: &anyhow::Error) -> ExitCode {
    // The reader, such as `head`, has seen enough.
    let closed = |kind: Option<ErrorKind>| kind == Some(ErrorKind::BrokenPipe);
    if closed(error.downcast_ref().map(std::io::Error::kind))
        || closed(error.downcast_ref().and_then(serde_json::Error::io_error_kind))
    {
        return ExitCode::SUCCESS;
    }
    tell("error", &format!("{error:#}"));
    hint_of(error).into_iter().for_each(|hint| tell("hint", hint));
    ExitCode::FAILURE
}

/// Writes a labelled message to stderr. It may quote outside text, so it is cleaned.
pub fn tell(label: &str, message: &str) {
    let lines: Vec<String> = SafeText::lines(message).map(|line| line.to_string()).collect();
    let _ = writeln!(std::io::stderr(), "{label}: {}", lines.join("\n"));
}
