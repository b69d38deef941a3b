use std::fs::File;
use std::os::unix::fs::FileExt;

/// How much of a failed command's output is passed on.
const TAIL_BYTES: u64 = 16 << 10;

/// The end of what was added to a log since it was `start` bytes long.
pub fn output_since(log: &File, start: u64) -> std::io::Result<String> {
    let end = log.metadata()?.len();
    let from = start.max(end.saturating_sub(TAIL_BYTES)).min(end);
    let mut tail = vec![0; (end - from) as usize];
    log.read_exact_at(&mut tail, from)?;
    Ok(String::from_utf8_lossy(&tail).into_owned())
}
