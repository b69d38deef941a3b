//! Asks for the reads that run git, when what they would show is out of date.

use crate::model::{Command, DiffStamp, MOST_COMPARED, Model, Staleness, Survey, Surveyed, Tab};

const DRIFT_SECS: u64 = 30;

pub fn due(model: &mut Model) -> impl Iterator<Item = Command> {
    [diff(model), outlook(model)].into_iter().flatten().map(Command::Survey)
}

fn diff(model: &mut Model) -> Option<Survey> {
    let shown = model.shown.as_mut().filter(|_| model.tab == Tab::Diff)?;
    let stamp = Some(DiffStamp::of(&shown.task));
    let is_due = match shown.review.stamp {
        None => model.diff_errand.is_free(),
        read => read != stamp && model.diff_errand.has_rested(model.now, 1),
    };
    is_due.then(|| {
        shown.review.stamp = stamp;
        model.diff_errand.begin(model.now);
        Survey::Diff(shown.task.id)
    })
}

fn outlook(model: &mut Model) -> Option<Survey> {
    let (repo, outlooks) = (&model.shown.as_ref()?.task.spec.repo, &mut model.outlooks);
    if !model.list.is_complete() || model.list.unmerged() > MOST_COMPARED {
        if !std::mem::take(&mut outlooks.by_repo).is_empty() {
            model.list.set_clashes(Default::default());
        }
        return None;
    }
    let is_due = match outlooks.staleness {
        // Opening the screen on tasks that are only running starts no git.
        _ if !outlooks.by_repo.contains_key(repo) && model.list.needing() > 0 => outlooks.errand.is_free(),
        Staleness::Stale => outlooks.errand.is_free(),
        Staleness::Drifting => outlooks.errand.has_rested(model.now, DRIFT_SECS),
        Staleness::Fresh => false,
    };
    // Someone may be waiting for the Diff, so that has the cores first.
    (is_due && model.list.unmerged() > 0 && model.diff_errand.is_free()).then(|| {
        outlooks.staleness = Staleness::Fresh;
        outlooks.errand.begin(model.now);
        Survey::Outlook(repo.clone())
    })
}

pub fn arrived(model: &mut Model, surveyed: Surveyed) {
    match surveyed {
        Surveyed::Diff(task, diff) => {
            model.diff_errand.end(model.now);
            if let Some(shown) = model.shown.as_mut().filter(|shown| shown.task.id == task) {
                shown.review.replace(diff);
            }
            super::review::follow_lines(model);
        }
        Surveyed::Outlook(repo, outlooks) => {
            model.outlooks.errand.end(model.now);
            model.outlooks.by_repo.insert(repo, outlooks);
            model.list.set_clashes(model.outlooks.clashes());
            super::choices::show(model);
        }
    }
}
