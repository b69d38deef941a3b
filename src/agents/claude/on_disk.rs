//! Claude Code's folders, its registry of live processes, and the usage in its transcripts.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::wire::{RunningTotals, Usage};
use super::{billing, response};
use crate::agents::json::parse;
use crate::agents::on_disk::{finder, restore, unix_ms};
use crate::agents::{
    Identity, OnDisk, Places, Registered, SignOfLife, Status, Surroundings, TakeUp, Tallied, Tally, TallyKind,
};
use crate::evidence::{Cost, Known, Receipt, SafeText, Tokens};

pub const ON_DISK: OnDisk = OnDisk { places, tally: restore::<Transcript>, take_up: TakeUp::InPlace };

const HEADLESS: &str = "sdk-cli";
/// Statements and notes of a cut-off response are short rows, so longer ones need not be searched for them.
const SHORT_ROW: usize = 4096;

finder!(USAGE = b"\"usage\"");
finder!(CWD = b"\"cwd\"");
finder!(STATEMENT = b"\"cost-state\"");
finder!(INTERRUPTED = b"\"[Request interrupted by user]");
finder!(RETRY = b"\"api_error\"");

fn places(around: &dyn Surroundings) -> Places {
    let root = around.variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| around.home().join(".claude"));
    let sign_of_life = SignOfLife::Registry { folder: root.join("sessions"), read: registered };
    Places { sessions: vec![root.join("projects")], sign_of_life }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Registration<'a> {
    pid: i32,
    proc_start: Option<&'a str>,
    status: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Origin<'a> {
    session_id: &'a str,
    cwd: PathBuf,
    #[serde(default)]
    is_sidechain: bool,
    entrypoint: Option<&'a str>,
}

fn identity(row: &[u8]) -> Option<Identity> {
    let Origin { session_id, cwd, is_sidechain, entrypoint } = parse(row)?;
    let hosted = entrypoint == Some(HEADLESS);
    Some(Identity { id: SafeText::label(session_id), folder: cwd, subagent: is_sidechain, hosted })
}

fn registered(file: &[u8]) -> Option<Registered> {
    let Registration { pid, proc_start, status } = parse(file)?;
    let status = match status {
        Some("busy") => Known::Is(Status::Busy),
        Some("idle") => Known::Is(Status::Idle),
        Some("waiting") => Known::Is(Status::WaitingForUser),
        _ => Known::Unknown,
    };
    Some(Registered {
        pid,
        started: proc_start.and_then(|ticks| ticks.parse().ok()),
        identity: identity(file)?,
        status,
    })
}

#[derive(Deserialize)]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    timestamp: Option<&'a str>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<&'a str>,
    model: Option<&'a str>,
    stop_reason: Option<&'a str>,
    usage: Option<Usage>,
}

#[derive(Default, Serialize, Deserialize)]
struct Transcript {
    identity: Option<Identity>,
    /// The response counted last. Each of its blocks has a row that repeats its usage.
    response: String,
    tokens: Tokens,
    at_ms: i64,
    /// A response whose rows have had no stop reason so far.
    unfinished: Option<String>,
}

impl Tally for Transcript {
    fn line(&mut self, line: &[u8], out: &mut Vec<Tallied>) -> Option<()> {
        if self.identity.is_none() && CWD.find(line).is_some() {
            self.identity = identity(line);
        }
        if USAGE.find(line).is_some() {
            let row: Row = serde_json::from_str(str::from_utf8(line).ok()?).ok()?;
            if let ("assistant", Some(message)) = (row.kind, &row.message) {
                self.response(message, row.timestamp, out)?;
            }
        } else if line.len() > SHORT_ROW {
        } else if STATEMENT.find(line).is_some() {
            self.statement(&parse(line)?, out);
        } else if INTERRUPTED.find(line).or_else(|| RETRY.find(line)).is_some() {
            out.push(Tallied::gap(self.at_ms));
        }
        Some(())
    }

    fn identity(&self) -> Option<&Identity> {
        self.identity.as_ref()
    }

    fn save(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Transcript {
    fn response(&mut self, message: &Message, timestamp: Option<&str>, out: &mut Vec<Tallied>) -> Option<()> {
        let (id, tokens) = (message.id?, message.usage.unwrap_or_default().tokens());
        self.move_on_to(id, out);
        if message.stop_reason.is_none() {
            self.unfinished = Some(id.to_owned());
        } else if tokens.total() > 0 && (self.response != id || self.tokens != tokens) {
            self.at_ms = timestamp.and_then(unix_ms).unwrap_or(self.at_ms);
            id.clone_into(&mut self.response);
            self.tokens = tokens;
            let model = message.model.map(SafeText::label).into();
            let receipt = Receipt { key: response::key(id), tokens, cost: Cost::Deferred, model };
            out.push(Tallied { at_ms: self.at_ms, kind: TallyKind::Response, receipt });
        }
        Some(())
    }

    fn statement(&mut self, totals: &RunningTotals, out: &mut Vec<Tallied>) {
        self.move_on_to("", out);
        let mut statement = billing::Statement::of(&totals.model_usage);
        statement.guessed_price |= totals.has_unknown_model_cost;
        let receipt = statement.into_receipt(response::key(&self.response));
        out.push(Tallied { at_ms: self.at_ms, kind: TallyKind::Statement, receipt });
    }

    fn move_on_to(&mut self, response: &str, out: &mut Vec<Tallied>) {
        if self.unfinished.take().is_some_and(|id| id != response) {
            out.push(Tallied::gap(self.at_ms));
        }
    }
}
