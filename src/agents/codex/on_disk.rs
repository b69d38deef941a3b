//! Codex's folders, and the usage in its rollouts.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::usage::Receipts;
use super::wire::Payload;
use crate::agents::json::parse;
use crate::agents::on_disk::{finder, restore, unix_ms};
use crate::agents::{Identity, OnDisk, Places, SignOfLife, Surroundings, TakeUp, Tallied, Tally, TallyKind};
use crate::evidence::SafeText;

pub const ON_DISK: OnDisk = OnDisk { places, tally: restore::<Rollout>, take_up: TakeUp::InPlace };

finder!(META = b"\"session_meta\"");
finder!(RECORD = b"\"token_usage_record\"");

fn places(around: &dyn Surroundings) -> Places {
    let root = around.variable("CODEX_HOME").unwrap_or_else(|| around.home().join(".codex"));
    let sign_of_life = SignOfLife::Locks { folder: root.join("thread-writer-locks") };
    Places { sessions: vec![root.join("sessions"), root.join("archived_sessions")], sign_of_life }
}

#[derive(Deserialize)]
struct Row<'a, T> {
    #[serde(rename = "type")]
    kind: &'a str,
    timestamp: &'a str,
    payload: T,
}

#[derive(Deserialize)]
struct Meta {
    id: String,
    /// In a subagent's file, the root thread.
    session_id: Option<String>,
    parent_thread_id: Option<String>,
    cwd: PathBuf,
    originator: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Rollout {
    identity: Option<Identity>,
    receipts: Receipts,
}

impl Tally for Rollout {
    fn line(&mut self, line: &[u8], out: &mut Vec<Tallied>) -> Option<()> {
        // A fork may repeat its parent's row after its own.
        if self.identity.is_none() && META.find(line).is_some() {
            let Meta { id, session_id, parent_thread_id, cwd, originator } = parse::<Row<Meta>>(line)?.payload;
            let (subagent, hosted) = (parent_thread_id.is_some(), originator.as_deref() == Some(super::CLIENT_NAME));
            let id = SafeText::label(&session_id.filter(|_| subagent).or(parent_thread_id).unwrap_or(id));
            self.identity = Some(Identity { id, folder: cwd, subagent, hosted });
        } else if RECORD.find(line).is_some() {
            let row: Row<Payload> = parse(line)?;
            if row.kind == "token_usage_record" {
                let (at_ms, record) = (unix_ms(row.timestamp)?, row.payload);
                let (turn, tokens) = (record.turn_id?, record.usage?.tokens());
                if self.receipts.is_new(record.response_id) {
                    let receipt = self.receipts.next(turn, tokens, record.model.as_deref());
                    out.extend(receipt.map(|receipt| Tallied { at_ms, kind: TallyKind::Response, receipt }));
                }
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
