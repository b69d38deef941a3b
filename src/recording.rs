//! Reads an agent's recorded stream or session file.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use crate::agents::{Agent, Lines, Outbox, Reader};
use crate::evidence::{
    AgentEvent, Ending, LifecycleEvent, Moment, Policy, Reason, SafeText, Session, Settlement, TaskSpec,
};
use crate::progress::{Counted, Task};

/// Passes a file through a reader piece by piece, so that memory does not grow with its size.
pub fn read_lines(file: impl Read, reader: &mut dyn Reader, mut take: impl FnMut(Outbox)) -> std::io::Result<()> {
    let (mut file, mut lines) = (BufReader::with_capacity(64 << 10, file), Lines::default());
    loop {
        let (chunk, mut out) = (file.fill_buf()?, Outbox::default());
        let bytes = chunk.len();
        if bytes == 0 {
            lines.finish(reader, &mut out)
        } else {
            lines.feed(chunk, reader, &mut out)
        }
        take(out);
        if bytes == 0 {
            return Ok(());
        }
        file.consume(bytes);
    }
}

/// The receipts in a session file past its first `skipped` bytes. A process that died before its first prompt has none.
pub fn receipts(agent: &Agent, session: &Session, skipped: u64) -> Vec<AgentEvent> {
    let mut receipts = Vec::new();
    let keep = |out: Outbox| receipts.extend(out.events.into_iter().filter(|it| matches!(it, AgentEvent::Receipt(_))));
    if let Some(Ok(mut file)) = session.file.as_ref().map(File::open) {
        let _ =
            file.seek(SeekFrom::Start(skipped)).and_then(|_| read_lines(file, (agent.session_reader)().as_mut(), keep));
    }
    receipts
}

/// Folds a recording with the reducer that live tasks use. The ending is how the recording ends.
pub fn replay(agent: &Agent, recording: impl Read) -> std::io::Result<Task> {
    let spec =
        TaskSpec { agent: SafeText::new(agent.name), agent_title: SafeText::new(agent.title), ..TaskSpec::default() };
    let at = Moment::default();
    let (mut task, mut counted) = (Task::unsupervised(spec, Policy::default(), at), Counted::new());
    read_lines(recording, (agent.recording_reader)().as_mut(), |out| {
        out.events.into_iter().for_each(|event| task.apply_current(event, at, &mut counted));
    })?;
    let ending = match task.run.settled {
        Some(Settlement::Completed) => Ending::Done,
        Some(Settlement::Aborted) => Ending::Cancelled,
        Some(Settlement::Failed(reason)) => Ending::Failed(reason),
        Some(Settlement::Limited { .. }) => Ending::Failed(Reason::RateLimit),
        None => Ending::Failed(Reason::Interrupted),
    };
    task.apply_current(LifecycleEvent::Ended(ending), at, &mut counted);
    Ok(task)
}
