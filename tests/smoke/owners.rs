//! Keeps a scenario from being dropped or left unowned.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::support::text;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    proves: String,
    owners: Vec<String>,
}

fn listed() -> BTreeMap<String, Entry> {
    toml::from_str(include_str!("owners.toml")).unwrap()
}

#[test]
fn every_scenario_is_listed_compiled_and_owned() {
    let files = std::fs::read_dir(Path::new(ROOT).join("tests/smoke/scenarios")).unwrap();
    let names: BTreeSet<_> =
        files.map(|file| file.unwrap().path().file_stem().unwrap().display().to_string()).collect();
    assert_eq!(names, listed().into_keys().collect());
    for (name, Entry { proves, owners }) in listed() {
        assert!(include_str!("main.rs").contains(&format!("    mod {name};")), "{name} is not compiled");
        assert!(!proves.is_empty() && !owners.is_empty(), "{name} is not described");
        owners.iter().for_each(|owner| assert!(Path::new(ROOT).join(owner).exists(), "{name}: there is no {owner}"));
    }
}

#[test]
#[ignore = "needs the repository's history; run by scripts/smoke"]
fn the_list_only_grows() {
    let log = ["log", "--patch", "--no-color", "--format=", "--", "tests/smoke/owners.toml"];
    let history = text(&Command::new("git").args(log).current_dir(ROOT).output().unwrap().stdout);
    let ever: Vec<_> = history.lines().filter_map(|line| line.strip_prefix("+[")?.strip_suffix(']')).collect();
    assert!(!ever.is_empty(), "git knows no history of owners.toml");
    ever.iter().for_each(|name| assert!(listed().contains_key(*name), "{name} was removed"));
}
