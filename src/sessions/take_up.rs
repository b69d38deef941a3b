//! Continues an ended session as a task in a new worktree.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::cache::Cache;
use super::index::{Index, Progress};
use super::listing::{Candidate, Lister, survey_all};
use super::presence::Hold;
use crate::agents::{self, Agent};
use crate::error::user_error;
use crate::evidence::SafeText;
use crate::home::{Home, create_private_dir};
use crate::progress::Task;
use crate::tasks::{self, Context, Inherited, NewTask, Started};

/// Beside the agents' own files for tasks, since unlike the cache it cannot be made anew.
fn claims(home: &Home) -> PathBuf {
    home.root.join("sessions/taken-up")
}

pub fn claim_name(agent: &Agent, id: &SafeText) -> OsString {
    format!("{}-{}", agent.name, &blake3::hash(id.as_str().as_bytes()).to_hex()[..32]).into()
}

/// The `claim_name` of every session that was taken up.
pub fn taken(home: &Home) -> HashSet<OsString> {
    std::fs::read_dir(claims(home)).into_iter().flatten().flatten().map(|claim| claim.file_name()).collect()
}

/// Once a task's worktree is gone, the session that it took up is its user's again.
pub fn release(home: &Home, task: &Task) {
    if let Some((agent, session)) = agents::find(task.spec.agent.as_str()).zip(task.session.as_ref()) {
        // Most tasks took none up.
        let _ = std::fs::remove_file(claims(home).join(claim_name(agent, &session.id)));
    }
}

/// `wanted` is a session's id, or its start or end. The task is made in the repository of `context`.
pub fn take_up(context: &Context, wanted: &str, new: NewTask, progress: &dyn Progress) -> Result<Started> {
    tasks::refuse_inside_task("sessions take")?;
    let (home, repo) = (&context.home, context.require_repo()?);
    let (inherited, its_repo) = Cache::with(home, |cache| {
        let mut index = Index::new();
        index.catch_up(cache, progress)?;
        let families = index.families();
        let surveys = survey_all(&index, &families);
        let candidate = choose(Lister::new(home).candidates(&index, &families, &surveys), wanted)?;
        Ok((inherit(&candidate)?, cache.repo_of(&candidate.identity.folder)?))
    })?;
    if let Some(other) = its_repo.filter(|its_repo| *its_repo != repo.main) {
        let cause = format!("the session {} worked in another repository", inherited.id);
        return Err(user_error(cause, format!("Take it up in {}.", other.display())));
    }
    // Made in one step, so that of two commands at once only one takes the session.
    let claim = claims(home).join(claim_name(inherited.agent, &inherited.id));
    create_private_dir(&claims(home))?;
    match File::create_new(&claim) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Err(no_such_session(wanted)),
        made => made.with_context(|| format!("cannot create {}", claim.display()))?,
    };
    let agent = Some(inherited.agent.name.to_owned());
    tasks::start(context, NewTask { agent, session: Some(inherited), ..new })
        .inspect_err(|_| drop(std::fs::remove_file(claim)))
}

fn choose<'a>(mut candidates: Vec<Candidate<'a>>, wanted: &str) -> Result<Candidate<'a>> {
    let is_exact = candidates.iter().any(|candidate| candidate.identity.id.as_str() == wanted);
    candidates.retain(|candidate| match candidate.identity.id.as_str() {
        id if is_exact => id == wanted,
        id => !wanted.is_empty() && (id.starts_with(wanted) || id.ends_with(wanted)),
    });
    match candidates.len() {
        0 | 1 => candidates.pop().ok_or_else(|| no_such_session(wanted)),
        several => Err(user_error(format!("{wanted:?} fits {several} sessions"), "Give more of the id.")),
    }
}

fn inherit(candidate: &Candidate) -> Result<Inherited> {
    let (agent, id) = (candidate.agent, candidate.identity.id.clone());
    let cause = match (candidate.hold, candidate.family.and_then(|family| family.own_file())) {
        (None, Some(file)) => return Ok(Inherited { agent, id, file: file.found.path.clone() }),
        (Some(Hold::By(holder)), _) => format!("the session {id} is still open in process {}", holder.process.pid),
        _ => format!("the session {id} may still be open"),
    };
    Err(user_error(cause, format!("Quit {} there first: two processes must not write one session.", agent.title)))
}

fn no_such_session(wanted: &str) -> anyhow::Error {
    let hint = "`worktend sessions --all` lists them. One that was taken up is a task now: use `worktend say`.";
    user_error(format!("there is no watched session {wanted:?}"), hint)
}
