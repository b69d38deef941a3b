//! `status` and `tui-dump`, which only ever read.

mod dump;
mod follow;
mod status;

use std::process::ExitCode;

use anyhow::Result;

pub use self::follow::{Followed, follow};
use crate::evidence::TaskId;
use crate::runtime::{self, Options};
use crate::tasks::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    Status(status::Args),
    TuiDump(dump::Args),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let context = Context::find()?;
        match self {
            Self::Status(args) => args.run(&context)?,
            Self::TuiDump(args) => args.run(&context)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn open_screen(context: Context, all: bool, select: Option<TaskId>, banner: Option<String>) -> Result<()> {
    runtime::open(context, Options { all, select, banner })
}
