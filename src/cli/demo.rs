use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::show::{self, Followed};
use crate::demo::Stage;
use crate::evidence::{Answer, TaskId};
use crate::progress::{Phase, Task};
use crate::store::Store;
use crate::tasks::{self, Context};

const BANNER: &str =
    "Demo: these agents are scripted, and quitting removes it all. For an edit, press e and pick WELCOME.md.";
const ANSWER: &str = "Yes, after discounts.";
/// Also how long a question stays open, so that its line is printed before it is answered.
const LOOK_SPACING: Duration = Duration::from_millis(250);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Watch scripted agents in a throw-away repository; needs no account
    #[command(after_help = "Without a terminal it prints a line per change and ends.\n\nExample:\n  worktend demo")]
    Demo,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        tasks::refuse_inside_task("demo")?;
        // Caught from here on, so that the stage is cleared whenever one comes.
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
        let stage = Stage::build()?;
        let played = play(&stage, &mut signals);
        stage.clear().and(played)
    }
}

fn play(stage: &Stage, signals: &mut Signals) -> Result<ExitCode> {
    let ids = stage.start_tasks()?;
    if !crate::runtime::has_terminal() {
        return play_plainly(&stage.context, ids, signals);
    }
    if interrupted(signals).is_none() {
        show::open_screen(stage.context.clone(), false, ids.last().copied(), Some(BANNER.into()))?;
    }
    Ok(interrupted(signals).unwrap_or(ExitCode::SUCCESS))
}

fn play_plainly(context: &Context, ids: Vec<TaskId>, signals: &mut Signals) -> Result<ExitCode> {
    writeln!(std::io::stdout(), "Demo: these agents are scripted, in a throw-away repository.")?;
    let (home, store) = (context.home.clone(), Store::open(&context.home)?);
    let is_over = |task: &Task| task.ending().is_some() || task.phase == Phase::Stalled;
    let follower = std::thread::spawn(move || show::follow(&home, Followed::Tasks(&ids), false, is_over));
    while !follower.is_finished() {
        let unfinished = store.unfinished()?;
        std::thread::sleep(LOOK_SPACING);
        if let Some(code) = interrupted(signals) {
            return Ok(code);
        }
        for task in unfinished {
            if let Some(wait) = task.waits.first() {
                writeln!(std::io::stdout(), "The demo answers: worktend answer {} {ANSWER:?}", task.name())?;
                tasks::answer(context, task.id, wait.id, Answer::Text(ANSWER.into()))?;
            }
        }
    }
    follower.join().map_err(|_| anyhow!("the demo's progress could not be printed"))??;
    writeln!(
        std::io::stdout(),
        "The demo is over. In a repository of yours, try: worktend run \"fix the failing test\""
    )?;
    Ok(ExitCode::SUCCESS)
}

/// The exit code for a signal that has arrived, as a shell would report it.
fn interrupted(signals: &mut Signals) -> Option<ExitCode> {
    signals.pending().next().map(|signal| ExitCode::from(128 + signal as u8))
}
