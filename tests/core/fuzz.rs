//! Mutated recordings through every adapter and reader, and arbitrary text through `SafeText`.
//!
//! The seed is fixed. `PROPTEST_RNG_SEED` and `PROPTEST_CASES` search further.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner, contextualize_config};
use serde_json::{Value, json};
use worktend::agents::{self, Agent, Launch, Lines, Notice, OnDisk, Outbox, Purpose};
use worktend::evidence::{AgentEvent, Answer, Known, MessageId, SafeText, Session};
use worktend::progress::{Origin, task_json};
use worktend::recording::{read_lines, replay};
use worktend::view::plain::task_status;

use crate::support::World;

const HOSTILE: &str = "\x1b]0;x\x07\u{9b}2J\u{202e}\r\n\0日本\u{301}";
/// No recording gives a status near this size, so one that does holds a value that was not cut to length.
const LARGEST_STATUS: usize = 16 << 10;

fn check<S: Strategy>(cases: u32, inputs: S, holds: impl Fn(S::Value)) {
    let config =
        ProptestConfig { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Default::default() };
    let outcome = TestRunner::new(contextualize_config(config)).run(&inputs, |input| {
        holds(input);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

fn is_unsafe(c: char) -> bool {
    c.is_control() || "\u{61c}\u{200e}\u{200f}\u{2028}\u{2029}\u{202a}\u{202b}\u{202c}\u{202d}\u{202e}\u{2066}\u{2067}\u{2068}\u{2069}".contains(c)
}

#[derive(Clone, Copy, Debug)]
enum Odd {
    Json(&'static str),
    Hostile,
    Long,
    Deep,
}

impl Odd {
    fn json(self) -> String {
        match self {
            Self::Json(json) => json.to_owned(),
            Self::Hostile => json!(HOSTILE).to_string(),
            Self::Long => json!("é".repeat(LARGEST_STATUS)).to_string(),
            Self::Deep => "[".repeat(20_000) + &"]".repeat(20_000),
        }
    }
}

#[derive(Clone, Debug)]
enum Mutation {
    /// One value of one line.
    Replace(Index, Index, Odd),
    /// The value of one key, wherever that key is.
    ReplaceEverywhere(Index, Index, Odd),
    /// Every number, so that sums overflow.
    Numbers(&'static str),
    Drop(Index),
    Copy(Index, Index),
    Cut(Index, Index),
    Byte(Index, Index, u8),
}

fn mutation() -> impl Strategy<Value = Mutation> {
    const NUMBERS: &[&str] = &["0", "-1", "0.5", "1e308", "-1e308", "9223372036854775807", "18446744073709551615"];
    const OTHERS: &[&str] = &["null", "true", "\"\"", "[]", "{}", "[null]", "\"\\ud800\"", "1e999"];
    let odd = prop_oneof![
        select([NUMBERS, OTHERS].concat()).prop_map(Odd::Json),
        select(&[Odd::Hostile, Odd::Long, Odd::Deep])
    ];
    let at = any::<Index>;
    prop_oneof![
        3 => (at(), at(), odd.clone()).prop_map(|(line, value, odd)| Mutation::Replace(line, value, odd)),
        4 => (at(), at(), odd).prop_map(|(line, value, odd)| Mutation::ReplaceEverywhere(line, value, odd)),
        1 => select(NUMBERS).prop_map(Mutation::Numbers),
        1 => at().prop_map(Mutation::Drop),
        2 => (at(), at()).prop_map(|(from, to)| Mutation::Copy(from, to)),
        1 => (at(), at()).prop_map(|(line, end)| Mutation::Cut(line, end)),
        1 => (at(), at(), any::<u8>()).prop_map(|(line, place, byte)| Mutation::Byte(line, place, byte)),
    ]
}

/// Visits each value inside, with the key that it is under.
fn visit(value: &mut Value, each: &mut impl FnMut(&str, &mut Value)) {
    let inside: Vec<_> = match value {
        Value::Object(map) => map.iter_mut().map(|(key, value)| (key.as_str(), value)).collect(),
        Value::Array(items) => items.iter_mut().map(|value| ("", value)).collect(),
        _ => Vec::new(),
    };
    for (key, value) in inside {
        each(key, value);
        visit(value, each);
    }
}

/// Puts `json` in place of the chosen values. It is spliced in as text, since not all of it can be parsed.
fn replace(line: &mut Vec<u8>, json: &str, mut chosen: impl FnMut(&str, &Value) -> bool) {
    let Ok(mut parsed) = serde_json::from_slice(line) else { return };
    visit(&mut parsed, &mut |key, value| {
        if chosen(key, value) {
            *value = json!("@here@");
        }
    });
    *line = parsed.to_string().replace("\"@here@\"", json).into_bytes();
}

fn keys(line: &[u8]) -> Vec<String> {
    let mut keys = vec![String::new()];
    visit(&mut serde_json::from_slice(line).unwrap_or_default(), &mut |key, _| keys.push(key.to_owned()));
    keys
}

fn mutate(lines: &mut Vec<Vec<u8>>, mutation: &Mutation) {
    let count = lines.len();
    match mutation {
        Mutation::Replace(line, value, odd) => {
            let key = value.get(&keys(&lines[line.index(count)])).clone();
            replace(line.get_mut(lines), &odd.json(), |under, _| under == key);
        }
        Mutation::ReplaceEverywhere(line, value, odd) => {
            let (key, json) = (value.get(&keys(&lines[line.index(count)])).clone(), odd.json());
            lines.iter_mut().for_each(|line| replace(line, &json, |under, _| under == key));
        }
        Mutation::Numbers(number) => lines.iter_mut().for_each(|line| replace(line, number, |_, it| it.is_number())),
        Mutation::Drop(line) => line.get_mut(lines).clear(),
        Mutation::Copy(from, to) => lines.insert(to.index(count), from.get(lines).clone()),
        Mutation::Cut(line, end) => {
            let line = line.get_mut(lines);
            line.truncate(end.index(line.len() + 1));
        }
        Mutation::Byte(line, place, byte) => {
            let line = line.get_mut(lines);
            line.insert(place.index(line.len() + 1), *byte);
        }
    }
}

/// What goes into the store must come out of it again.
fn assert_storable(events: &[AgentEvent]) {
    for event in events {
        let stored = serde_json::to_string(event).unwrap();
        assert!(stored.len() < LARGEST_STATUS, "an event of {} bytes: {stored:.200}", stored.len());
        assert_eq!(&serde_json::from_str::<AgentEvent>(&stored).unwrap(), event);
    }
}

fn read_every_way(agent: &Agent, recording: &[u8]) {
    let task = replay(agent, recording).unwrap();
    let status = task_status(&task, Origin::Recording, Known::Unknown);
    assert!(status.len() < LARGEST_STATUS && !status.replace('\n', "").contains(is_unsafe), "{status:.2000}");
    let mut json = serde_json::to_value(task_json(&task, Origin::Recording)).unwrap();
    visit(&mut json, &mut |key, value| assert!(!value.as_str().is_some_and(|text| text.contains(is_unsafe)), "{key}"));
    read_lines(recording, (agent.session_reader)().as_mut(), |out| assert_storable(&out.events)).unwrap();
}

/// An index that is saved and taken up again at any line must count what an unbroken one does.
fn tally_in_two_parts(on_disk: &OnDisk, lines: &[Vec<u8>], pause: Index) {
    let tally = |parts: &[&[Vec<u8>]]| {
        let (mut saved, mut counted) = (None, Vec::new());
        for part in parts {
            let mut tally = (on_disk.tally)(saved.as_deref());
            part.iter().for_each(|line| _ = tally.line(line, &mut counted));
            saved = Some(tally.save());
        }
        counted
    };
    let (before, after) = lines.split_at(pause.index(lines.len()));
    assert_eq!(tally(&[before, after]), tally(&[lines]));
}

/// Plays the host: answers what is asked, and steers, probes and aborts at the given lines.
fn drive(agent: &Agent, purpose: Purpose, lines: &[Vec<u8>], [say, probe, abort]: [Index; 3]) {
    let (cwd, folder, unique) = ("/repo".into(), "/state".into(), "unique".into());
    let mut adapter = (agent.adapter)(Launch { purpose, model: None, cwd, folder, unique, tests: Default::default() });
    let (mut out, mut cutter, mut deliveries) = (Outbox::default(), Lines::default(), 0);
    adapter.start(HOSTILE, &mut out);
    for (index, line) in lines.iter().enumerate() {
        cutter.feed(&[line, &b"\n"[..]].concat(), adapter.as_mut(), &mut out);
        for notice in std::mem::take(&mut out.notices) {
            let answers = [Answer::Allow, Answer::Deny, Answer::Text(HOSTILE.into())];
            match notice {
                Notice::Asked { request, .. } => adapter.answer(&request, &answers[index % 3], &mut out),
                Notice::Delivery { .. } => deliveries += 1,
                Notice::Withdrawn { .. } => {}
            }
        }
        if index == say.index(lines.len()) {
            adapter.say(MessageId(1), HOSTILE, &mut out);
        }
        if index == probe.index(lines.len()) {
            adapter.probe(&mut out);
        }
        if index == abort.index(3 * lines.len()) {
            adapter.abort(&mut out);
        }
    }
    assert!(deliveries <= 1, "one message was settled {deliveries} times");
    assert_storable(&out.events);
    for sent in out.stdin.split_inclusive(|byte| *byte == b'\n') {
        assert!(sent.ends_with(b"\n") && serde_json::from_slice::<serde::de::IgnoredAny>(sent).is_ok());
    }
}

fn recordings(agent: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings").join(agent)
}

fn mutated(file: &Path, mutations: &[Mutation]) -> Vec<Vec<u8>> {
    let mut lines = std::fs::read_to_string(file).unwrap().lines().map(Vec::from).collect();
    mutations.iter().for_each(|mutation| mutate(&mut lines, mutation));
    lines
}

fn mutations() -> impl Strategy<Value = Vec<Mutation>> {
    prop::collection::vec(mutation(), 1..6)
}

fn task(resume: Option<Session>) -> Purpose {
    Purpose::Task { resume, briefing: String::new(), allowed_commands: vec![], mailbox: "/".into() }
}

fn fuzz(name: &str) {
    let agent = agents::find(name).unwrap();
    let mut files: Vec<_> = std::fs::read_dir(recordings(name)).unwrap().map(|file| file.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|end| end == "jsonl"));
    files.sort();
    let resumed = task(Some(Session { id: SafeText::new("session"), file: None }));
    let purposes = vec![task(None), resumed, Purpose::Edit { system_prompt: String::new() }];
    let inputs = (select(files), mutations(), select(purposes), any::<[Index; 3]>());
    check(60, inputs, |(file, mutations, purpose, moments)| {
        let lines = mutated(&file, &mutations);
        read_every_way(agent, &lines.join(&b'\n'));
        agent.on_disk.iter().for_each(|on_disk| tally_in_two_parts(on_disk, &lines, moments[0]));
        drive(agent, purpose, &lines, moments);
    });
}

#[test]
fn a_session_path_of_any_length_is_not_stored() {
    for (name, file, key) in [("codex", "app-server-tools.jsonl", "path"), ("pi", "rpc-resumed.jsonl", "sessionFile")] {
        let (agent, mut lines) = (agents::find(name).unwrap(), mutated(&recordings(name).join(file), &[]));
        lines.iter_mut().for_each(|line| replace(line, &Odd::Long.json(), |under, _| under == key));
        let reader = &mut (agent.recording_reader)();
        read_lines(&lines.join(&b'\n')[..], reader.as_mut(), |out| assert_storable(&out.events)).unwrap();
    }
}

#[test]
fn reports_over_mutated_session_files_are_made_and_are_plain_text() {
    let (world, written) = (World::new(), std::cell::Cell::new(0));
    let sites = vec![
        (".pi/agent/sessions/shop", "pi/session-file.jsonl"),
        (".claude/projects/shop", "claude/transcript.jsonl"),
        (".codex/sessions/2027", "codex/rollout.jsonl"),
    ];
    check(90, (select(sites), mutations()), |((folder, file), mutations)| {
        let (folder, number) = (world.root.join("user").join(folder), written.replace(written.get() + 1));
        std::fs::create_dir_all(&folder).unwrap();
        let content = [mutated(&recordings(file), &mutations).join(&b'\n'), vec![b'\n']].concat();
        std::fs::write(folder.join(format!("{number}.jsonl")), content).unwrap();
    });
    for command in ["usage", "sessions"] {
        let printed = world.ok(&[command]);
        assert!(!printed.replace('\n', "").contains(is_unsafe), "{printed:.2000?}");
        assert!(printed.lines().all(|line| line.len() < LARGEST_STATUS), "{command} printed a value uncut");
    }
    let json = |command| serde_json::from_str::<Value>(&world.ok(&[command, "--json"])).unwrap();
    assert!(json("usage")["totals"]["total"].as_u64() > Some(0));
    assert!(json("sessions").to_string().contains("codex"));
}

#[test]
fn pi_survives_mutated_recordings() {
    fuzz("pi");
}

#[test]
fn claude_survives_mutated_recordings() {
    fuzz("claude");
}

#[test]
fn codex_survives_mutated_recordings() {
    fuzz("codex");
}

#[test]
fn cline_survives_mutated_recordings() {
    fuzz("cline");
}

#[test]
fn safe_text_is_inert_stable_and_never_wider_than_asked() {
    let awkward: Vec<_> = HOSTILE.chars().chain("\t\u{200d}\u{fe0f}\u{600}\u{2066}👩🇩🇪لا#ᄀ ".chars()).collect();
    let texts = prop::collection::vec(prop_oneof![any::<char>(), select(awkward)], 0..200).prop_map(String::from_iter);
    check(1000, (texts, 0..40_usize), |(raw, cells)| {
        let text = SafeText::new(&raw);
        assert!(!text.as_str().contains(is_unsafe));
        assert_eq!(SafeText::new(text.as_str()), text);
        assert_eq!(serde_json::from_value::<SafeText>(json!(raw)).unwrap(), text);
        assert!(SafeText::label(&raw).cells() <= 120);
        let fitted = text.clone().fit(cells);
        assert!(fitted.cells() <= cells, "{fitted:?}");
        assert!(text.as_str().starts_with(fitted.as_str().trim_end_matches('…')));
        assert_eq!(fitted == text, text.cells() <= cells);
    });
}
