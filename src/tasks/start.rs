use std::path::Path;

use anyhow::Result;

use super::control::call_supervisor;
use super::overrides::{CHECKOUT_NOTE, limits};
use super::{Context, Inherited, Overrides, name, refuse_inside_task};
use crate::agents::Pricing;
use crate::config::Settings;
use crate::error::user_error;
use crate::evidence::{SafeText, TaskId, TaskSpec};
use crate::lifecycle::MAX_UNFINISHED;
use crate::progress::{Standing, State, Task};
use crate::store::{Piece, Reader, Store, Text};
use crate::supervisor::keeper;

pub const MAX_PROMPT_BYTES: usize = 4 << 20;

/// What `run` takes. Whatever is left out comes from the settings.
#[derive(Clone, Debug, Default)]
pub struct NewTask {
    pub prompt: String,
    pub name: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub base: Option<String>,
    pub include_dirty: bool,
    pub after: Vec<String>,
    pub overrides: Overrides,
    /// A session to continue, in place of a new one.
    pub session: Option<Inherited>,
}

pub struct Started {
    pub task: Task,
    /// Limits that will not act as the user may expect.
    pub warnings: Vec<String>,
    /// Whether the checkout has uncommitted changes that the task lacks.
    pub left_changes: bool,
}

impl Started {
    /// All that the command line mentions.
    pub fn notes(&self) -> Vec<&str> {
        let left = "the task starts without this checkout's uncommitted changes; --include-dirty takes them along";
        self.warnings.iter().map(String::as_str).chain(self.left_changes.then_some(left)).collect()
    }
}

/// Checks everything that can be checked, and only then stores the task and starts its supervisor.
pub fn start(context: &Context, new: NewTask) -> Result<Started> {
    refuse_inside_task("run")?;
    check_text("prompt", &new.prompt)?;
    new.name.as_deref().map(name::check).transpose()?;
    let (home, repo) = (&context.home, context.require_repo()?);
    let mut settings = Settings::load(home, context.settings_folder())?;
    new.overrides.apply(&mut settings);
    let mut start = repo.start_point(new.base.as_deref())?;
    let installed = settings.installed_agent(new.agent.as_deref())?;
    settings.pin_agent(&installed);
    let mut warnings = Vec::new();
    let (max_cost, max_tokens) = limits(&settings);
    if max_cost.is_some() && installed.agent.pricing == Pricing::Never {
        let blind = format!("{} reports no cost, so a cost limit cannot stop it", installed.agent.title);
        if new.overrides.max_cost.is_some() {
            return Err(user_error(blind, "Use --max-tokens instead."));
        }
        warnings.push(format!("{blind}; use --max-tokens"));
    }
    if max_cost.is_some()
        && let Pricing::PerResponseWithKey(key) = installed.agent.pricing
        && std::env::var_os(key).is_none()
    {
        let title = installed.agent.title;
        warnings
            .push(format!("without an API key, {title} reports cost only when a run ends; --max-tokens acts sooner"));
    }
    let after = new.after.iter().map(|name| dependency(context, &repo.main, name)).collect::<Result<_>>()?;
    if new.include_dirty {
        start.commit = repo.snapshot_dirty(&start.commit)?;
    }

    let branches = repo.task_branches()?;
    let plan = |store: &Reader| {
        check_room(store)?;
        let is_taken = |name: &str| -> Result<bool> {
            let on_disk = branches.iter().any(|branch| branch == name) || home.worktree(&repo.main, name).exists();
            Ok(on_disk || store.is_name_taken(&repo.main, name)?)
        };
        let name = choose_name(&new, is_taken)?;
        let spec = TaskSpec {
            name: SafeText::new(&name),
            agent: SafeText::new(installed.agent.name),
            agent_title: SafeText::new(installed.agent.title),
            model: new.model.clone().or(installed.model.clone()),
            repo: repo.main.clone(),
            worktree: home.worktree(&repo.main, &name),
            branch: format!("worktend/{name}"),
            start: start.commit,
            target: start.target,
            after,
            max_cost,
            max_tokens,
        };
        Ok((spec, settings.watchdog))
    };
    let (task, lock) = Store::open(home)?.create(plan, |change| {
        change.put_text(Text::Prompt, &new.prompt)?;
        change.put_output(&Piece::Instruction(new.prompt.clone()))?;
        change.put_text(CHECKOUT_NOTE, &repo.settings_folder().to_string_lossy())?;
        new.overrides.keep(change)?;
        change.put_settings(&settings)?;
        new.session.iter().try_for_each(|session| session.record(home, &new.prompt, change))?;
        call_supervisor(change)
    })?;
    lock.into_iter().try_for_each(|lock| keeper::spawn(home, task.id, lock))?;

    // Asked last, because in a big repository it is slow and the task need not wait for it.
    let left_changes = !new.include_dirty && new.base.is_none() && repo.has_uncommitted_changes().unwrap_or(false);
    Ok(Started { task, warnings, left_changes })
}

/// Refuses one more unfinished task past the limit.
pub(super) fn check_room(store: &Reader) -> Result<()> {
    if store.count_unfinished()? < MAX_UNFINISHED {
        return Ok(());
    }
    Err(user_error(
        format!("the limit of {MAX_UNFINISHED} unfinished tasks is reached"),
        "Let some finish, or cancel them.",
    ))
}

pub(super) fn check_text(what: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        Err(user_error(format!("the {what} is empty"), "Say in words what you want."))
    } else if text.len() > MAX_PROMPT_BYTES {
        Err(user_error(format!("the {what} is over the limit of 4 MiB"), "Put the bulk in a file, and name that file."))
    } else {
        Ok(())
    }
}

fn choose_name(new: &NewTask, is_taken: impl Fn(&str) -> Result<bool>) -> Result<String> {
    if let Some(name) = &new.name {
        let taken =
            || user_error(format!("the name {name:?} is taken by a task or a branch"), "Choose another with --name.");
        return if is_taken(name)? { Err(taken()) } else { Ok(name.clone()) };
    }
    let stem = name::from_prompt(&new.prompt);
    let (mut name, mut number) = (stem.clone(), 1);
    while is_taken(&name)? {
        number += 1;
        name = format!("{stem}-{number}");
    }
    Ok(name)
}

fn dependency(context: &Context, repo: &Path, name: &str) -> Result<TaskId> {
    let (_, task) = context.task(name)?;
    let hint = "--after takes tasks of this repository that are unfinished or Done.";
    match task.state() {
        _ if task.spec.repo != repo => Err(user_error(format!("{} is in another repository", task.name()), hint)),
        State::Failed | State::Cancelled => {
            Err(user_error(format!("{} is {}, so it has no result to build on", task.name(), task.phase), hint))
        }
        _ if task.standing() == Some(Standing::Discarded) => {
            Err(user_error(format!("{} was discarded, so it has no result to build on", task.name()), hint))
        }
        _ => Ok(task.id),
    }
}
