//! Edit turns without a terminal.

mod files;
mod filter;
mod turns;

use std::path::PathBuf;

use serde_json::json;

use crate::support::{World, text};

const DRAFT: &str = "One is long.\n\nTwo stays.\n\nThree is long.\n";
const TIGHT: &str = "One.\n\nTwo stays.\n\nThree.\n";

/// An instruction that makes the scripted Pi take these steps.
fn script(steps: &str) -> String {
    format!("Tighten it\n#script\n{steps}\n#end")
}

fn answering(answer: &str) -> String {
    script(&format!("think\ntext {}", json!(answer)))
}

fn write(world: &World, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = world.repo.join(name);
    std::fs::write(&path, content).unwrap();
    path
}

fn read(path: &std::path::Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn a_document_gives_a_proposal_a_region_and_they_stay_open_with_their_attribution() {
    let world = World::new();
    let file = write(&world, "draft.md", DRAFT);
    let output = world.output(&["edit", "draft.md", &answering(TIGHT)]);
    let progress = text(&output.stderr);
    assert!(output.status.success() && output.stdout.is_empty(), "{progress}");
    assert!(progress.starts_with("thinking…\n"), "{progress}");
    assert!(progress.contains("writing… (25 chars) · 120 tokens\n2 proposals open"), "{progress}");
    assert_eq!(read(&file), DRAFT);

    let listed = world.ok(&["proposals"]);
    for part in ["pi · model scripted · session ", " · turn ", "> Tighten it", "line 5\n  Three[- is long-]."] {
        assert!(listed.contains(part) && !listed.contains("Unknown"), "{part}: {listed}");
    }
    world.ok(&["proposals", "draft.md", "--yes"]);
    assert_eq!((read(&file).as_str(), world.ok(&["proposals"]).as_str()), (TIGHT, ""));
}

#[test]
fn a_selection_gives_one_proposal_and_needs_neither_a_repository_nor_git() {
    let world = World::new();
    let file = world.root.join("loose.md");
    std::fs::write(&file, format!("Title\n{DRAFT}End\n")).unwrap();
    let mut edit = world.command(&["edit", "loose.md", "--lines", "2:6", "--yes", &answering(TIGHT)]);
    let output = edit.current_dir(&world.root).env("PATH", "/nowhere").output().unwrap();
    assert!(text(&output.stderr).contains("1 proposal accepted"), "{}", text(&output.stderr));
    assert_eq!(read(&file), format!("Title\n{TIGHT}End\n"));
}

#[test]
fn text_is_found_again_in_a_changed_file_and_what_is_gone_is_refused_and_kept() {
    let world = World::new();
    let file = write(&world, "draft.md", DRAFT);
    world.ok(&["edit", "draft.md", &answering(TIGHT)]);
    write(&world, "draft.md", "New.\n\nOne is mine now.\n\nTwo stays.\n\nThree is long.\n");
    assert!(world.refused(&["proposals", ".", "--yes"]).contains("1 proposal could not be applied"));
    assert_eq!(read(&file), "New.\n\nOne is mine now.\n\nTwo stays.\n\nThree.\n");
    assert!(world.ok(&["proposals"]).contains("1 open proposal\n"));

    std::fs::remove_file(&file).unwrap();
    world.ok(&["proposals", "draft.md", "--reject"]);
    assert_eq!(world.ok(&["proposals"]), "");
}

#[test]
fn records_are_private_and_one_that_cannot_be_read_hides_no_other() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    write(&world, "draft.md", DRAFT);
    world.ok(&["edit", "draft.md", &answering(TIGHT)]);
    let folder = world.home.join("proposals");
    let record = std::fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    assert_eq!([&folder, &record].map(|path| path.metadata().unwrap().permissions().mode() & 0o777), [0o700, 0o600]);

    std::fs::write(folder.join("newer.json"), r#"{"format": 2, "edit": []}"#).unwrap();
    std::fs::write(folder.join("cut.json"), read(&record).replace("Three is long.\\n", "")).unwrap();
    let output = world.output(&["proposals"]);
    assert!(["format 2", "damaged"].iter().all(|part| text(&output.stderr).contains(part)), "{output:?}");
    assert_eq!(text(&output.stdout).matches("2 open proposals").count(), 1);
}

#[test]
fn with_no_script_the_scripted_pi_cuts_filler() {
    let world = World::new();
    let file = write(&world, "draft.md", "In order to sell, be very kind.\n");
    world.ok(&["edit", "draft.md", "shorter", "--yes"]);
    assert_eq!(read(&file), "To sell, be kind.\n");
}
