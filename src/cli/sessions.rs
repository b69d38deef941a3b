mod table;
mod usage;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use self::table::Align::{Left, Right};
use super::exit;
use super::run::{text_not_flag, text_or_stdin};
use crate::config::Settings;
use crate::error::user_error;
use crate::evidence::{Known, Moment};
use crate::home::Home;
use crate::platform;
use crate::sessions::{self, MOST_LISTED, Presence, Progress, Sum, Watched};
use crate::tasks::{Context, NewTask, Overrides};
use crate::view::wording::{age, counted, rounded};

/// Reading less than this is over before a bar could be seen.
const LONG_READ_BYTES: u64 = 64 << 20;
const WATCHING_OFF: &str = "sessions started by hand are left out, because `watch_sessions` is false";

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the agent sessions that were started by hand, or take one up as a task
    #[command(
        args_conflicts_with_subcommands = true,
        after_help = "Examples:\n  worktend sessions\n  worktend sessions take 61cba7b5 \"now add the tests\""
    )]
    Sessions {
        /// List every session, not only the live ones and the newest 100
        #[arg(long)]
        all: bool,
        /// Print an array of objects
        #[arg(long)]
        json: bool,
        #[command(subcommand)]
        action: Option<Action>,
    },
    Usage(usage::Args),
    /// Follow the session files for a screen, until stdin closes
    #[command(name = sessions::INDEXER, hide = true)]
    Indexer {
        home: PathBuf,
    },
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Continue an ended session as a task in a new worktree
    Take {
        /// The session's id, or its start or end
        session: String,
        /// What the agent is to do next; `-` reads it from stdin
        #[arg(allow_hyphen_values = true, value_parser = text_not_flag)]
        prompt: String,
        /// The name of the task and of its branch [default: the prompt's first words]
        #[arg(long)]
        name: Option<String>,
        /// The model, as the agent names it
        #[arg(long)]
        model: Option<String>,
        /// Start without the checkout's uncommitted changes, which may be the session's own
        #[arg(long)]
        without_dirty: bool,
        #[command(flatten)]
        overrides: Overrides,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Sessions { all, json, action: None } => list(all, json)?,
            Self::Sessions { action: Some(action), .. } => take(action)?,
            Self::Usage(args) => args.run()?,
            Self::Indexer { home } => sessions::serve(&Home::at(home))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn is_watching(context: &Context) -> Result<bool> {
    Ok(Settings::load_for_viewing(&context.home, context.settings_folder())?.watch_sessions)
}

/// A bar on stderr for a long read, if that is a terminal.
#[derive(Default)]
struct Bar(std::sync::OnceLock<ProgressBar>);

impl Progress for Bar {
    fn expect(&self, bytes: u64) {
        let style = ProgressStyle::with_template("Reading session files {wide_bar} {bytes} of {total_bytes}");
        if let Some(style) = style.ok().filter(|_| bytes >= LONG_READ_BYTES) {
            self.0.get_or_init(|| {
                ProgressBar::new(bytes).with_style(style).with_finish(indicatif::ProgressFinish::AndClear)
            });
        }
    }

    fn advance(&self, bytes: u64) {
        self.0.get().into_iter().for_each(|bar| bar.inc(bytes));
    }
}

fn list(all: bool, json: bool) -> Result<()> {
    let (context, mut out) = (Context::find()?, std::io::stdout().lock());
    if !is_watching(&context)? {
        exit::tell("note", WATCHING_OFF);
        return Ok(out.write_all(if json { b"[]\n" } else { b"" })?);
    }
    let mut listed = sessions::list_up_to(&context.home, if all { usize::MAX } else { MOST_LISTED }, &Bar::default())?;
    listed.problems.iter().for_each(|problem| exit::tell("warning", problem));
    listed.sessions.sort_by_key(|session| {
        let last_activity = session.last_activity.get().map_or(i64::MAX, |at| at.wall_ms);
        std::cmp::Reverse((session.presence == Known::Is(Presence::Live), last_activity))
    });
    if json {
        writeln!(out, "{:#}", listed.sessions.iter().map(session_json).collect::<Value>())?;
    } else if listed.sessions.is_empty() {
        writeln!(out, "No sessions that were started by hand.")?;
    } else {
        writeln!(out, "Watched, not supervised")?;
        let heading = ["SESSION", "AGENT", "STATE", "ACTIVE", "TOKENS", "COST", "FOLDER"].map(String::from).into();
        let now = platform::now();
        let rows = std::iter::once(heading).chain(listed.sessions.iter().map(|session| session_row(session, now)));
        table::lines(rows.collect(), &[Left, Left, Left, Right, Right]).try_for_each(|line| writeln!(out, "{line}"))?;
    }
    if listed.left_out > 0 {
        exit::tell("note", &format!("--all also lists {}", counted(listed.left_out as u64, "older session")));
    }
    Ok(())
}

fn session_row(session: &Watched, now: Moment) -> Vec<String> {
    vec![
        session.short_id().to_owned(),
        session.agent.to_string(),
        session.doing().to_owned(),
        session.last_activity.map(|at| format!("{} ago", age(now.since(at)))).to_string(),
        session.usage.tokens.map(|tokens| rounded(tokens.total())).to_string(),
        session.usage.cost_label(),
        session.folder.to_string(),
    ]
}

fn session_json(session: &Watched) -> Value {
    json!({
        "schema": 1,
        "session_id": session.id,
        "agent": session.agent,
        "supervised": false,
        "cwd": session.folder,
        "repo": session.repo,
        "model": session.model,
        "process": session.presence,
        "pid": session.pid,
        "phase": session.phase,
        "turn": session.turn,
        "tool": session.tool,
        "last_activity": session.last_activity.map(Moment::rfc3339),
        "usage": sum_json(&session.usage),
        "skipped_lines": session.skipped_lines,
    })
}

fn sum_json(sum: &Sum) -> Value {
    json!({
        "input": sum.tokens.map(|tokens| tokens.input),
        "output": sum.tokens.map(|tokens| tokens.output),
        "cache_read": sum.tokens.map(|tokens| tokens.cache_read),
        "cache_write": sum.tokens.map(|tokens| tokens.cache_write),
        "total": sum.tokens.map(|tokens| tokens.total()),
        "cost_usd": sum.cost.map(|cost| cost.usd()),
        "cost_partial": sum.cost_partial,
        "possibly_unattributed": sum.possibly_unattributed,
    })
}

fn take(Action::Take { session, prompt, name, model, without_dirty, overrides }: Action) -> Result<()> {
    let context = Context::find()?;
    if !is_watching(&context)? {
        return Err(user_error(WATCHING_OFF, "Set it to true to take one up."));
    }
    let new = NewTask {
        prompt: text_or_stdin(prompt)?,
        name,
        model,
        include_dirty: !without_dirty,
        overrides,
        ..NewTask::default()
    };
    let started = sessions::take_up(&context, &session, new, &Bar::default())?;
    started.warnings.iter().for_each(|note| exit::tell("note", note));
    Ok(writeln!(std::io::stdout(), "{}", started.task.name())?)
}
