use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use super::{Followed, follow};
use crate::evidence::{Known, TaskId};
use crate::home::Home;
use crate::model::TaskList;
use crate::parallel::in_order;
use crate::platform;
use crate::progress::{Origin, Task, task_json};
use crate::store::{Reader, is_orphaned, is_supervisor_alive};
use crate::tasks::{self, Context};
use crate::view::plain::{task_status, task_table};

const BATCH_TASKS: i64 = 250;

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

/// Each batch is read whole before it is printed: a pager that stops reading must not keep a transaction open.
fn json_array(home: &Home, repo: Option<&Path>, out: &mut impl Write) -> Result<()> {
    let newest = Reader::open(home)?.map_or(Ok(TaskId(0)), |reader| reader.newest_id())?;
    let starts: Vec<i64> = (1..=newest.0).step_by(BATCH_TASKS as usize).collect();
    let mut is_empty = true;
    let print = |objects: Vec<u8>| {
        if let Some(objects) = objects.strip_prefix(b",") {
            out.write_all(if std::mem::take(&mut is_empty) { b"[" } else { b"," })?;
            out.write_all(objects)?;
        }
        Ok(())
    };
    in_order(&starts, |start| json_objects(home, repo, *start..start + BATCH_TASKS), print)?;
    Ok(out.write_all(if is_empty { b"[]\n" } else { b"\n]\n" })?)
}

/// A comma and a line for each task.
fn json_objects(home: &Home, repo: Option<&Path>, ids: Range<i64>) -> Result<Vec<u8>> {
    let mut objects = Vec::new();
    if let Some(reader) = Reader::open(home)? {
        reader.each_task(repo, ids, |task| {
            objects.extend(b",\n");
            Ok(serde_json::to_writer(&mut objects, &task_json(&task, origin(home, &task)))?)
        })?;
    }
    Ok(objects)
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
