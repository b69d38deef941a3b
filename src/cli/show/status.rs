use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

use super::{Followed, follow};
use crate::evidence::Known;
use crate::home::Home;
use crate::model::TaskList;
use crate::platform;
use crate::progress::{Origin, Task, task_json};
use crate::store::{Reader, is_orphaned, is_supervisor_alive};
use crate::tasks::{self, Context};
use crate::view::plain::{task_status, task_table};

/// Print the tasks, or everything about one, as plain text
#[derive(clap::Args)]
#[command(after_help = "Examples:
  worktend status
  worktend status fix-login --json
  worktend status --follow")]
pub struct Args {
    task: Option<String>,
    /// Print one object for a task, else an array; with --follow, an object per line
    #[arg(long)]
    json: bool,
    /// Print a line per change, with no ticking counter; for one task, until it ends
    #[arg(long)]
    follow: bool,
    /// List the tasks of every repository
    #[arg(long)]
    all: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let (home, repo) = (&context.home, context.repo_path().filter(|_| !self.all));
        let task = self.task.map(|name| context.task(&name)).transpose()?.map(|(_, task)| task);
        let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout());
        match (task, self.json) {
            (Some(task), json) if self.follow => {
                follow(home, Followed::Tasks(&[task.id]), json, |task| task.ending().is_some())?;
            }
            (None, json) if self.follow => follow(home, Followed::Repo(repo), json, |_| false)?,
            (Some(task), true) => {
                serde_json::to_writer_pretty(&mut out, &task_json(&task, origin(home, &task)))?;
                writeln!(out)?;
            }
            (Some(task), false) => {
                let processes =
                    task.activity.leading_call().map(|_| platform::own_processes(&tasks::marker(home, task.id)));
                out.write_all(task_status(&task, origin(home, &task), Known::from(processes)).as_bytes())?;
            }
            (None, true) => json_array(home, repo, &mut out)?,
            (None, false) => out.write_all(table(home, repo)?.as_bytes())?,
        }
        Ok(out.flush()?)
    }
}

pub fn origin(home: &Home, task: &Task) -> Origin {
    Origin::Supervised { now: platform::now(), orphaned: is_orphaned(home, task) }
}

/// Gathered before it is printed: a pager that stops reading must not keep a transaction open.
fn json_array(home: &Home, repo: Option<&Path>, out: &mut impl Write) -> Result<()> {
    let mut objects = Vec::new();
    if let Some(reader) = Reader::open(home)? {
        reader.each_task(repo, |task| {
            objects.extend(if objects.is_empty() { "\n" } else { ",\n" }.bytes());
            Ok(serde_json::to_writer(&mut objects, &task_json(&task, origin(home, &task)))?)
        })?;
    }
    let end = if objects.is_empty() { "]\n" } else { "\n]\n" };
    Ok([b"[", &objects[..], end.as_bytes()].into_iter().try_for_each(|part| out.write_all(part))?)
}

fn table(home: &Home, repo: Option<&Path>) -> Result<String> {
    let rows = Reader::open(home)?.map(|reader| reader.rows(repo, None, u32::MAX)).transpose()?.unwrap_or_default();
    if rows.is_empty() {
        let elsewhere = if repo.is_some() { " `worktend status --all` lists every repository." } else { "" };
        return Ok(format!("No tasks yet. Start one with `worktend run \"fix the failing test\"`.{elsewhere}\n"));
    }
    let mut list = TaskList::default();
    list.merge(rows);
    list.set_orphans(list.supervised().filter(|id| !is_supervisor_alive(home, *id)).collect());
    Ok(task_table(&list, repo.is_none(), platform::now()))
}
