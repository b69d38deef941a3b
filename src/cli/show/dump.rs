use std::io::Write;

use anyhow::Result;
use crossterm::event::Event;

use crate::model::{Model, Msg, Size, Split};
use crate::runtime::{Engine, Options, first_model};
use crate::sessions;
use crate::subscriptions::Feed;
use crate::tasks::Context;
use crate::update::update;
use crate::view::layout::layout;
use crate::view::{pane, view};

/// Taller than any Detail, so that its height can be measured.
const AMPLE_ROWS: usize = 1000;
/// Enough for both panes.
const LEAST_ROWS: usize = 20;
const MOST_LIST_ROWS: usize = 12;

/// Print the screen, with Detail open, as plain text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  worktend tui-dump fix-login --width 80 --height 24")]
pub struct Args {
    /// The task to select [default: the newest]
    task: Option<String>,
    #[arg(long, default_value_t = 120, value_parser = clap::value_parser!(u16).range(1..=2000))]
    width: u16,
    /// [default: as many rows as all of Detail takes]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=2000))]
    height: Option<u16>,
    /// List the tasks of every repository
    #[arg(long)]
    all: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let task = self.task.map(|name| context.task(&name)).transpose()?.map(|(_, task)| task);
        let all = self.all || task.as_ref().is_some_and(|task| Some(task.spec.repo.as_path()) != context.repo_path());
        let with_sessions = task.is_none();
        let model = first_model(context, Options { all, select: task.map(|task| task.id), banner: None })?;
        let size = Size { width: self.width.into(), height: self.height.map_or(AMPLE_ROWS, usize::from) };
        let mut feed = Feed::new(&context.home, context.repo_path());
        if with_sessions && model.setup.watch_sessions {
            feed.set_sessions(sessions::list(&context.home)?.sessions);
        }
        let mut model = Engine::start(Model { size, ..model }, feed)?.into_complete_model()?;
        if self.height.is_none() {
            model = shrunk_to_fit(model);
        }
        let screen = view(&model).to_string();
        let lines: String = screen.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
        Ok(std::io::stdout().write_all(lines.as_bytes())?)
    }
}

fn shrunk_to_fit(model: Model) -> Model {
    let rows = Some(model.list.lines().clamp(4, MOST_LIST_ROWS) + 3);
    let model = Model { split: Split { rows, ..model.split }, ..model };
    let body = layout(&model).pane.body;
    let spare = body.height.saturating_sub(pane::total_rows(&model));
    let resize = Event::Resize(model.size.width as u16, (model.size.height - spare).max(LEAST_ROWS) as u16);
    update(model, Msg::Terminal(resize)).0
}
