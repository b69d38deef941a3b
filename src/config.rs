//! Settings: the user's `config.toml`, under the repository's `.worktend.toml` once that is trusted.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::agents::{self, AGENTS, Agent};
use crate::error::user_error;
use crate::evidence::Policy;
use crate::home::{Home, open_private};

pub const REPOSITORY_FILE: &str = ".worktend.toml";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub agent: Option<AgentName>,
    pub max_parallel: NonZeroU32,
    pub setup: Option<String>,
    pub verify: Option<String>,
    pub max_cost: Option<Dollars>,
    pub max_tokens: Option<NonZeroU64>,
    pub wait_for_usage_limit: bool,
    /// Commands that count as tests, beside the built-in ones.
    pub test_commands: Vec<String>,
    /// Names of shared daemons that a fence leaves running, beside the built-in ones.
    pub spare_processes: Vec<String>,
    pub notify: bool,
    pub notify_command: Option<String>,
    pub watch_sessions: bool,
    pub reveal_output: bool,
    pub reduced_motion: bool,
    pub agents: BTreeMap<AgentName, AgentSettings>,
    pub watchdog: Policy,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            agent: None,
            max_parallel: const { NonZeroU32::new(12).unwrap() },
            setup: None,
            verify: None,
            max_cost: None,
            max_tokens: None,
            wait_for_usage_limit: true,
            test_commands: Vec::new(),
            spare_processes: Vec::new(),
            notify: true,
            notify_command: None,
            watch_sessions: true,
            reveal_output: true,
            reduced_motion: false,
            agents: BTreeMap::new(),
            watchdog: Policy::default(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub command: Option<CommandLine>,
    pub model: Option<String>,
    /// Passed after the adapter's own arguments.
    pub args: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct AgentName(String);

impl TryFrom<String> for AgentName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match agents::find(&name) {
            Some(_) => Ok(Self(name)),
            None => Err(format!("unknown agent {name:?}, expected one of {}", agent_names())),
        }
    }
}

/// A program and its first arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct CommandLine(Vec<String>);

impl TryFrom<Vec<String>> for CommandLine {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        if words.is_empty() { Err("a command needs at least a program") } else { Ok(Self(words)) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Dollars(pub f64);

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(usd: f64) -> Result<Self, Self::Error> {
        if usd > 0.0 && usd.is_finite() { Ok(Self(usd)) } else { Err("a cost limit is a number of dollars above 0") }
    }
}

/// An agent with the program that runs it here.
#[derive(Clone)]
pub struct InstalledAgent {
    pub agent: &'static Agent,
    pub program: PathBuf,
    pub leading_args: Vec<String>,
    pub trailing_args: Vec<String>,
    pub model: Option<String>,
}

impl Settings {
    /// For a command that starts something: an untrusted repository file stops it.
    pub fn load(home: &Home, checkout: Option<&Path>) -> Result<Self> {
        match checkout.map(RepositoryFile::read).transpose()?.flatten() {
            Some(file) if !file.is_trusted(home) => Err(user_error(
                format!("{} can run commands, and its present content is not trusted", file.path.display()),
                "Read it, then run `worktend trust`.",
            )),
            file => Self::layered(home, file),
        }
    }

    /// For a command that only shows things: an untrusted repository file has no effect.
    pub fn load_for_viewing(home: &Home, checkout: Option<&Path>) -> Result<Self> {
        let file = checkout.map(RepositoryFile::read).transpose()?.flatten();
        Self::layered(home, file.filter(|file| file.is_trusted(home)))
    }

    fn layered(home: &Home, repository: Option<RepositoryFile>) -> Result<Self> {
        let mut table = match read_if_present(&home.config)? {
            Some(text) => parse(&home.config, &text)?,
            None => toml::Table::new(),
        };
        if let Some(file) = repository {
            overlay(&mut table, parse(&file.path, &file.text)?);
        }
        Ok(table.try_into()?)
    }

    /// The agent that is named here or in the settings, else the first one found on PATH.
    pub fn installed_agent(&self, name: Option<&str>) -> Result<InstalledAgent> {
        let Some(name) = name.or(self.agent.as_ref().map(|name| name.0.as_str())) else {
            return AGENTS
                .iter()
                .filter(|agent| agent.chosen_by_default)
                .find_map(|agent| self.locate(agent).ok())
                .ok_or_else(|| {
                    user_error(
                        format!("no coding agent was found on PATH (looked for {})", agent_names()),
                        "Run `worktend doctor` to see how to install one, or `worktend demo` to try without.",
                    )
                });
        };
        self.locate(known_agent(name)?)
    }

    /// Fixes the agent's program, so that a supervisor finds the same one from any folder.
    pub fn pin_agent(&mut self, installed: &InstalledAgent) {
        let program = installed.program.to_string_lossy().into_owned();
        let command = CommandLine([program].into_iter().chain(installed.leading_args.clone()).collect());
        self.agents.entry(AgentName(installed.agent.name.to_owned())).or_default().command = Some(command);
    }

    fn locate(&self, agent: &'static Agent) -> Result<InstalledAgent> {
        let own = self.agents.get(&AgentName(agent.name.to_owned())).cloned().unwrap_or_default();
        let default = || agent.command.iter().map(|word| (*word).to_owned()).collect();
        let mut words = own.command.map_or_else(default, |command| command.0).into_iter();
        let wanted = words.next().unwrap_or_default();
        let program = which::which(&wanted).map_err(|_| {
            user_error(format!("the agent {} is missing: {wanted:?} was not found", agent.name), agent.install_hint)
        })?;
        Ok(InstalledAgent { agent, program, leading_args: words.collect(), trailing_args: own.args, model: own.model })
    }
}

/// A repository's own settings, as they are on disk now.
pub struct RepositoryFile {
    pub path: PathBuf,
    pub text: String,
}

impl RepositoryFile {
    pub fn read(checkout: &Path) -> Result<Option<Self>> {
        let path = checkout.join(REPOSITORY_FILE);
        Ok(read_if_present(&path)?.map(|text| Self { path, text }))
    }

    pub fn is_trusted(&self, home: &Home) -> bool {
        self.trust_record(home).exists()
    }

    /// Accepts exactly this content at exactly this place.
    pub fn trust(&self, home: &Home) -> Result<()> {
        parse(&self.path, &self.text)?;
        open_private(&self.trust_record(home)).map(drop)
    }

    fn trust_record(&self, home: &Home) -> PathBuf {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.path.as_os_str().as_encoded_bytes()).update(&[0]).update(self.text.as_bytes());
        home.root.join("trusted").join(hasher.finalize().to_hex().as_str())
    }
}

pub fn known_agent(name: &str) -> Result<&'static Agent> {
    agents::find(name)
        .ok_or_else(|| user_error(format!("unknown agent {name:?}"), format!("Use one of {}.", agent_names())))
}

fn agent_names() -> String {
    AGENTS.iter().map(|agent| agent.name).collect::<Vec<_>>().join(", ")
}

fn read_if_present(path: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Each file is checked on its own, so that an error can name its line.
fn parse(path: &Path, text: &str) -> Result<toml::Table> {
    toml::from_str::<Settings>(text).and_then(|_| toml::from_str(text)).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let shown = text.lines().nth(line - 1).unwrap_or_default().trim();
        user_error(
            format!("bad setting in {}, line {line}: {}", path.display(), error.message()),
            format!("Mend or remove this line: {shown}"),
        )
    })
}

fn overlay(under: &mut toml::Table, over: toml::Table) {
    for (key, value) in over {
        match (under.get_mut(&key), value) {
            (Some(toml::Value::Table(under)), toml::Value::Table(over)) => overlay(under, over),
            (_, value) => drop(under.insert(key, value)),
        }
    }
}
