//! The activity line outside the screen.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::edit::{ActivityLine, Cancel, Editor, Outcome, Progress, Request};

const CLEAR_ROW: &str = "\r\x1b[K";
/// How often a line that only counts on is shown: in place on a terminal, or as a line of its own.
const REDRAW_GAP: Duration = Duration::from_millis(100);
const LINE_GAP: Duration = Duration::from_secs(1);

pub struct Meter {
    sink: Box<dyn Write>,
    in_place: bool,
}

impl Meter {
    pub fn on_stderr() -> Self {
        Self {
            sink: Box::new(std::io::stderr()),
            in_place: std::io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb"),
        }
    }

    pub fn silent() -> Self {
        Self { sink: Box::new(std::io::sink()), in_place: false }
    }

    pub fn follow(mut self, editor: &Editor, request: Request, cancel: &Cancel) -> Result<Outcome> {
        let gap = if self.in_place { REDRAW_GAP } else { LINE_GAP };
        let (mut shown, mut held_back) = (None::<(ActivityLine, Instant)>, None);
        let outcome = editor.run(request, cancel, &mut |progress| match progress {
            Progress::Activity(line)
                if shown.as_ref().is_some_and(|(last, at)| line.is_like(last) && at.elapsed() < gap) =>
            {
                held_back = Some(line);
            }
            Progress::Activity(line) => {
                self.show(&line);
                (shown, held_back) = (Some((line, Instant::now())), None);
            }
            Progress::Answer(_) => {}
        });
        if self.in_place {
            self.write(CLEAR_ROW);
        } else if let Some(line) = held_back {
            self.show(&line);
        }
        outcome
    }

    fn show(&mut self, line: &ActivityLine) {
        self.write(&if self.in_place { format!("{CLEAR_ROW}{line}") } else { format!("{line}\n") });
    }

    /// A turn goes on when nobody reads its progress.
    fn write(&mut self, text: &str) {
        let _ = self.sink.write_all(text.as_bytes());
    }
}
