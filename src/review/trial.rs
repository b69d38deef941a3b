//! Runs `setup` and `verify` on a merged tree, in a checkout of its own that is thrown away.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;
use std::time::Duration;

use anyhow::Result;

use super::subject::Subject;
use super::{Blocked, Step};
use crate::agent_process::TERMINATE_GRACE;
use crate::config::Settings;
use crate::evidence::{CallId, Policy};
use crate::home::open_private;
use crate::platform::{self, Marker};
use crate::store::Store;
use crate::supervisor::output_since;
use crate::tasks::TaskEnvironment;
use crate::watchdog::Lease;

/// Why `commit` must not land, if there is a reason.
pub(super) fn verify(
    store: &Store,
    subject: &Subject,
    commit: &str,
    step: &mut dyn FnMut(Step),
) -> Result<Option<Blocked>> {
    let settings = store.settings(subject.task.id)?;
    let (folder, marker) = place(subject);
    step(Step::Verifying { command: settings.verify.clone().unwrap_or_default(), processes: marker });
    let mut environment = TaskEnvironment::of(&store.home, &subject.task);
    environment.marker = marker;
    let mut log = open_private(&store.home.log(subject.task.id))?;
    clear(subject, &settings)?;
    let outcome = subject.repo.create_scratch(&folder, commit, &mut log).and_then(|()| {
        for (role, script) in [("setup", &settings.setup), ("verify", &settings.verify)] {
            let Some(script) = script else { continue };
            writeln!(log, "{role} on the merged tree {commit:.10}: {script}")?;
            let start = log.metadata()?.len();
            if !run(&environment, script, &folder, &log, settings.watchdog)? {
                return Ok(Some(Blocked::VerifyFailed { command: script.clone(), output: output_since(&log, start)? }));
            }
        }
        Ok(None)
    });
    clear(subject, &settings)?;
    outcome
}

/// Also removes what a merge that was killed left behind.
pub(super) fn clear(subject: &Subject, settings: &Settings) -> Result<()> {
    let (folder, marker) = place(subject);
    platform::fence(&marker, &settings.spare_processes, TERMINATE_GRACE)?;
    subject.repo.remove_scratch(&folder)
}

/// The mark is not the task's own, so that a follow-up which starts meanwhile is never fenced with it.
fn place(subject: &Subject) -> (PathBuf, Marker) {
    let folder = subject.task.spec.worktree.with_file_name(".merging").join(subject.task.name().as_str());
    let marker = Marker::new(&folder.to_string_lossy());
    (folder, marker)
}

/// Whether the script passed within a tool's lease, which its output renews.
fn run(environment: &TaskEnvironment, script: &str, folder: &Path, mut log: &File, policy: Policy) -> Result<bool> {
    let mut child = environment.shell(script, folder).stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
    let ((exited, exit), started) = (channel(), platform::now());
    std::thread::spawn(move || exited.send(child.wait()));
    let (mut lease, mut seen) = (Lease::open(CallId::new("verify"), None, started, &policy), log.metadata()?.len());
    while !platform::now().has_reached(lease.until) {
        if let Ok(status) = exit.recv_timeout(Duration::from_secs(1)) {
            return Ok(status?.success());
        }
        let written = log.metadata()?.len();
        if std::mem::replace(&mut seen, written) < written {
            lease.renew(platform::now(), &policy);
        }
    }
    writeln!(log, "stopped after {} s: its lease ran out", platform::now().since(started).as_secs())?;
    Ok(false)
}
