use std::io::Write;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context as _, Result, ensure};

use crate::agents::{AGENTS, Agent};
use crate::config::{RepositoryFile, Settings};
use crate::error::{hint_of, user_error};
use crate::evidence::SafeText;
use crate::home::Home;
use crate::store::{Reader, is_orphaned};
use crate::tasks::Context;

/// Fails if something stands in the way of every task. A missing agent does so only if all are missing.
pub fn run() -> Result<ExitCode> {
    let context = Context::find_or_outside()?;
    let home = &context.home;
    let settings = Settings::load_for_viewing(home, context.settings_folder());
    let usable = settings.as_ref().cloned().unwrap_or_default();
    let agents: Vec<_> = std::thread::scope(|scope| {
        let checks: Vec<_> = AGENTS.iter().map(|agent| scope.spawn(|| check_agent(&usable, agent))).collect();
        checks.into_iter().map(|check| check.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    let source = if home.config.exists() { "read from" } else { "the defaults; there is no" };
    let basics = [
        ("git", check_git()),
        ("settings", settings.map(|_| format!("{source} {}", home.config.display()))),
        ("store", check_store(home)),
        ("repository", check_repository(&context)),
    ];
    for (subject, finding) in &basics {
        print(subject, finding, "problem")?;
    }
    for (agent, finding) in AGENTS.iter().zip(&agents) {
        print(agent.name, finding, "missing")?;
    }
    let healthy = basics.iter().all(|(_, finding)| finding.is_ok()) && agents.iter().any(Result::is_ok);
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print(subject: &str, finding: &Result<String>, failure: &str) -> Result<()> {
    let (verdict, text) = match finding {
        Ok(text) => ("ok", text.clone()),
        Err(error) => (failure, format!("{error:#}\n{}", hint_of(error).unwrap_or_default())),
    };
    let mut heading = format!("{verdict:8} {subject:11}");
    for line in SafeText::lines(&text) {
        writeln!(std::io::stdout(), "{:20} {line}", std::mem::take(&mut heading))?;
    }
    Ok(())
}

fn check_git() -> Result<String> {
    let unfit = |cause: String| user_error(cause, "Install git 2.38 or newer.");
    let found = version(Command::new("git").arg("--version")).map_err(|error| unfit(format!("{error:#}")))?;
    let numbers: Vec<u32> = found.split([' ', '.']).filter_map(|part| part.parse().ok()).collect();
    if numbers < vec![2, 38] { Err(unfit(format!("{found} is too old"))) } else { Ok(found) }
}

fn check_store(home: &Home) -> Result<String> {
    let Some(reader) = Reader::open(home)? else {
        return Ok(format!("none yet; it will be in {}", home.root.display()));
    };
    let unfinished = reader.unfinished()?;
    match unfinished.iter().filter(|task| is_orphaned(home, task)).count() {
        0 => Ok(format!("{}, {} unfinished", home.store().display(), unfinished.len())),
        orphans => Err(user_error(format!("tasks with no supervisor: {orphans}"), "Run `worktend resume --all`.")),
    }
}

fn check_repository(context: &Context) -> Result<String> {
    let Some(repo) = &context.repo else { return Ok("none here; `run` needs one, `edit` does not".to_owned()) };
    repo.start_point(None)?;
    if RepositoryFile::read(repo.settings_folder())?.is_some() {
        Settings::load(&context.home, context.settings_folder())?;
    }
    Ok(repo.checkout.display().to_string())
}

fn check_agent(settings: &Settings, agent: &Agent) -> Result<String> {
    let installed = settings.installed_agent(Some(agent.name))?;
    let found = version(Command::new(&installed.program).args(&installed.leading_args).args(agent.version_args))
        .map_err(|error| user_error(format!("{error:#}"), agent.install_hint))?;
    let tested = match found.split_whitespace().any(|word| word == agent.tested_version) {
        true => "the tested version".to_owned(),
        false => format!("it will be run, but the tested version is {}", agent.tested_version),
    };
    Ok(format!("{found} ({tested})\nSign-in is not checked. {}", agent.sign_in_hint))
}

fn version(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} does not tell its version ({})", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().trim().to_owned())
}
