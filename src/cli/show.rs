use std::process::ExitCode;

use anyhow::Result;

use crate::error::user_error;
use crate::evidence::TaskId;
use crate::progress::{Origin, task_json};
use crate::store::is_orphaned;
use crate::tasks::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a task's status
    Status {
        task: String,
        #[arg(long, required = true)]
        json: bool,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let (Self::Status { task, .. }, context) = (self, Context::find()?);
        let (_, task) = context.task(&task)?;
        let origin = Origin::Supervised { now: crate::platform::now(), orphaned: is_orphaned(&context.home, &task) };
        serde_json::to_writer_pretty(std::io::stdout(), &task_json(&task, origin))?;
        Ok(ExitCode::SUCCESS)
    }
}

pub fn open_screen(_context: Context, _all: bool, _select: Option<TaskId>, _banner: Option<String>) -> Result<()> {
    Err(user_error("the terminal screen is not built yet", "Use `worktend status TASK --json`."))
}
