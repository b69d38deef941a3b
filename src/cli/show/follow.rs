//! A line per change, which is also what a screen reader wants.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::status::origin;
use crate::evidence::TaskId;
use crate::home::Home;
use crate::progress::{Origin, Task, task_json};
use crate::store::{Doorbell, Reader, Revision};
use crate::view::plain::change_line;

/// A supervisor and keeper that are both killed ring no bell.
const LIVENESS_CHECK: Duration = Duration::from_secs(5);
/// With many agents streaming the bell never stops, so looks at the store are spaced.
const LOOK_SPACING: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub enum Followed<'a> {
    Tasks(&'a [TaskId]),
    /// Every unfinished task and every later one: of one repository, or of all.
    Repo(Option<&'a Path>),
}

/// Prints where each task stands, then each change. Given tasks are followed until `is_over` holds for all.
pub fn follow(home: &Home, followed: Followed, json: bool, is_over: impl Fn(&Task) -> bool) -> Result<()> {
    let bell = Doorbell::for_viewer(home)?;
    let (reader, mut revision) = match Reader::open(home)? {
        Some(reader) => reader.revision().map(|revision| (reader, revision))?,
        None => (first_store(home, &bell)?, Revision::default()),
    };
    let mut changed = match followed {
        Followed::Tasks(ids) => ids.to_vec(),
        Followed::Repo(repo) => {
            let unfinished = reader.unfinished()?.into_iter();
            unfinished.filter(|task| repo.is_none_or(|repo| repo == task.spec.repo)).map(|task| task.id).collect()
        }
    };
    changed.extend(changed_since(&reader, followed, &mut revision)?);
    let (mut tasks, mut printed) = (Vec::<Task>::new(), HashMap::new());
    loop {
        for id in changed {
            match tasks.iter_mut().find(|task| task.id == id) {
                Some(task) => *task = reader.task(id)?,
                None => tasks.push(reader.task(id)?),
            }
        }
        for task in &mut tasks {
            let mut seen = origin(home, task);
            let is_orphan = |seen| matches!(seen, Origin::Supervised { orphaned: true, .. });
            // A supervisor that leaves in good order says so before it lets go of its lock.
            if is_orphan(seen) {
                *task = reader.task(task.id)?;
                seen = origin(home, task);
            }
            let line = change_line(task, is_orphan(seen));
            if printed.get(&task.id) != Some(&line) {
                let text = if json { serde_json::to_string(&task_json(task, seen))? } else { line.clone() };
                writeln!(std::io::stdout(), "{text}")?;
                printed.insert(task.id, line);
            }
        }
        match followed {
            Followed::Tasks(_) if tasks.iter().all(&is_over) => return Ok(()),
            Followed::Tasks(_) => {}
            Followed::Repo(_) => tasks.retain(|task| task.ending().is_none()),
        }
        std::thread::sleep(LOOK_SPACING);
        bell.wait(tasks.iter().any(|task| task.supervised).then_some(LIVENESS_CHECK));
        changed = changed_since(&reader, followed, &mut revision)?;
    }
}

fn first_store(home: &Home, bell: &Doorbell) -> Result<Reader> {
    loop {
        bell.wait(None);
        if let Some(reader) = Reader::open(home)? {
            return Ok(reader);
        }
    }
}

fn changed_since(reader: &Reader, followed: Followed, seen: &mut Revision) -> Result<Vec<TaskId>> {
    match followed {
        Followed::Tasks(ids) => Ok(ids.to_vec()),
        Followed::Repo(repo) => {
            let before = std::mem::replace(seen, reader.revision()?);
            Ok(reader.rows_changed_since(repo, before)?.into_iter().map(|row| row.id).collect())
        }
    }
}
