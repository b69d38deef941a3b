//! Pi's folders, and the usage in its session files.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::wire::{Entry, Message};
use crate::agents::json::parse;
use crate::agents::on_disk::{finder, restore, unix_ms};
use crate::agents::{Identity, OnDisk, Places, SignOfLife, Surroundings, TakeUp, Tallied, Tally, TallyKind};
use crate::evidence::{AgentEvent, SafeText};

pub const ON_DISK: OnDisk = OnDisk { places, tally: restore::<SessionFile>, take_up: TakeUp::Copy(moved_header) };

finder!(HEADER = b"\"session\"");
finder!(USAGE = b"\"usage\"");

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    session_dir: Option<PathBuf>,
}

fn places(around: &dyn Surroundings) -> Places {
    let expanded =
        |path: PathBuf| path.strip_prefix("~").map_or_else(|_| path.clone(), |rest| around.home().join(rest));
    let root = around.variable("PI_CODING_AGENT_DIR").map_or_else(|| around.home().join(".pi/agent"), expanded);
    let from_settings = || {
        let settings = around.settings_file(&root.join("settings.json"))?;
        parse::<Settings>(settings.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&settings))?.session_dir
    };
    // A relative folder lies somewhere else for each session.
    let chosen = around.variable("PI_CODING_AGENT_SESSION_DIR").or_else(from_settings).map(expanded);
    let sessions = chosen.filter(|folder| folder.is_absolute()).into_iter().chain([root.join("sessions")]).collect();
    Places { sessions, sign_of_life: SignOfLife::ProcessName("pi") }
}

fn moved_header(header: &[u8], folder: &Path) -> Option<Vec<u8>> {
    let mut header: Map<String, Value> = parse(header)?;
    header.insert("cwd".into(), folder.to_str()?.into())?;
    serde_json::to_vec(&header).ok()
}

#[derive(Deserialize)]
struct Header {
    id: String,
    cwd: PathBuf,
}

#[derive(Deserialize)]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    timestamp: &'a str,
    #[serde(borrow)]
    message: Option<Message<'a>>,
}

#[derive(Default, Serialize, Deserialize)]
struct SessionFile {
    identity: Option<Identity>,
}

impl Tally for SessionFile {
    fn line(&mut self, line: &[u8], out: &mut Vec<Tallied>) -> Option<()> {
        if self.identity.is_none() && HEADER.find(line).is_some() {
            let Header { id, cwd } = parse(line)?;
            self.identity = Some(Identity { id: SafeText::label(&id), folder: cwd, ..Identity::default() });
        } else if USAGE.find(line).is_some() {
            let row: Row = serde_json::from_str(str::from_utf8(line).ok()?).ok()?;
            let at_ms = unix_ms(row.timestamp)?;
            let receipt = match (row.kind, &row.message) {
                ("message", Some(message)) => message.receipt(),
                ("usage" | "compaction" | "branch_summary", _) => parse::<Entry>(line)?.receipt(),
                _ => None,
            };
            if row.message.is_some_and(|it| it.role == "assistant" && (it.cut_off() || receipt.is_none())) {
                out.push(Tallied::gap(at_ms));
            }
            if let Some(AgentEvent::Receipt(receipt)) = receipt {
                out.push(Tallied { at_ms, kind: TallyKind::Response, receipt });
            }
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
