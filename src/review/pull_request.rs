//! Pushes a result and opens a pull request for it, through the user's `gh`.

use anyhow::Result;

use super::merge::Landing;
use super::subject::Subject;
use super::{Blocked, MergeOptions, Outcome, Step, Strategy};
use crate::error::user_error;
use crate::evidence::TaskId;
use crate::store::{Store, Text};
use crate::tasks::{Context, refuse_inside_task};
use crate::worktree::git::Git;

const PUSHED: Text = Text::Note("pushed");

/// Gives the pull request's address. The task stays unmerged, since nothing has landed yet.
pub fn pull_request(
    context: &Context,
    id: TaskId,
    options: &MergeOptions,
    step: &mut dyn FnMut(Step),
) -> Result<Outcome<String>> {
    refuse_inside_task("merge")?;
    let store = Store::open(&context.home)?;
    let (subject, _claim) = Subject::claim(&store, id)?;
    let (git, branch) = (&subject.repo, &subject.task.spec.branch);
    if which::which("gh").is_err() {
        return Err(user_error(
            "gh was not found on PATH",
            "Install the GitHub CLI, and sign in with `gh auth login`.",
        ));
    }
    let landing = match Landing::prepare(&store, &subject, options)? {
        Ok(landing) => landing,
        Err(blocked) => return Ok(Outcome::Blocked(blocked)),
    };
    let remote = remote_for(git, &landing.target)?;
    let commit = match publishable(&subject, &landing, step)? {
        Ok(commit) => commit,
        Err(blocked) => return Ok(Outcome::Blocked(blocked)),
    };
    // Only what we pushed ourselves is ever replaced: a commit that someone added to the pull request stops the push.
    let replaced = match store.text(id, PUSHED)? {
        Some(pushed) if !git.is_ancestor(&pushed, &commit)? => Some(format!("--force-with-lease={branch}:{pushed}")),
        _ => None,
    };
    let push = git.call(["push", "--quiet"]).args(replaced);
    push.args(["--", &remote, &format!("{commit}:refs/heads/{branch}")]).bounded().run()?;
    store.change(id, |change| change.put_text(PUSHED, &commit))?;

    let gh = |verb| git.call_program("gh", ["pr", verb]).env("GH_PROMPT_DISABLED", "1").bounded();
    let (title, body) = landing.message.split_once('\n').unwrap_or((&landing.message, ""));
    let flags = [format!("--head={branch}"), format!("--base={}", landing.target), format!("--title={title}")];
    let created = gh("create").args(flags).args(["--body-file", "-"]).input(body.trim()).text();
    let address = created.or_else(|error| {
        // After a follow-up the pull request exists, and the push has updated it.
        let open = gh("view").args([branch, "--json=url,state", r#"--jq=select(.state == "OPEN").url"#]).text();
        let hint = format!("{branch} is pushed to {remote}. Check `gh auth status`, then try again.");
        open.ok().filter(|address| !address.is_empty()).ok_or_else(|| user_error(format!("{error:#}"), hint))
    })?;
    Ok(Outcome::Landed(address))
}

/// The result, unless its history would publish more than the task's work; then a copy on top of the target.
fn publishable(subject: &Subject, landing: &Landing, step: &mut dyn FnMut(Step)) -> Result<Result<String, Blocked>> {
    let (git, tip) = (&subject.repo, landing.tip()?);
    let (base, mut commit) = (landing.base(&tip)?, landing.result.clone());
    if let Some(markers) = landing.markers_left(&base)? {
        return Ok(Err(markers));
    }
    if !landing.is_history_own(&base, &tip)? {
        landing.refuse_unmerged_dependencies()?;
        let merged = subject.merge_onto(&base, &tip, &commit)?;
        if let Some(files) = merged.conflicts {
            return Ok(Err(landing.conflict(files)?));
        }
        commit = landing.build(Strategy::Rebase, &base, &tip, &merged.tree)?.0;
    }
    let failure = if landing.needs_verify(&git.tree_of(&commit)?)? { landing.verify(&commit, step)? } else { None };
    Ok(failure.map_or(Ok(commit), Err))
}

/// Where git would push the target, or else `origin`, or else the only remote.
fn remote_for(git: &Git, target: &str) -> Result<String> {
    let chosen = git.call(["for-each-ref", "--format=%(push:remotename)", &format!("refs/heads/{target}")]).text()?;
    let listed = git.call(["remote"]).text()?;
    let remotes: Vec<_> = listed.lines().collect();
    let only = if let [only] = remotes[..] { only } else { "origin" };
    let remote = [chosen.as_str(), only].into_iter().find(|remote| remotes.contains(remote));
    let none = || user_error("there is no remote to push to", "Add one with `git remote add origin URL`.");
    remote.map(str::to_owned).ok_or_else(none)
}
