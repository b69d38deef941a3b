//! What an edit keeps of a file, and which files it refuses.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use super::*;

/// As saved before, and as they must be after.
const FORMS: [(&str, &str); 4] = [
    (
        "\u{feff}One is long.\r\n\r\nTwo stays.\r\n\r\nThree is long.\r\n",
        "\u{feff}One.\r\n\r\nTwo stays.\r\n\r\nThree.\r\n",
    ),
    ("One is long.\n\nTwo stays.\n\nThree is long.", "One.\n\nTwo stays.\n\nThree."),
    ("One is long.\n\r\nTwo stays.\r\n\nThree is long.\n\n\n", "One.\n\r\nTwo stays.\r\n\nThree.\n\n\n"),
    ("\n  一は長い\rです\n\nTwo stays.\n\nThree.\n", "\n  One.\n\nTwo stays.\n\nThree.\n"),
];

#[test]
fn line_endings_the_bom_and_outer_whitespace_are_kept() {
    let world = World::new();
    for (before, after) in FORMS {
        let file = write(&world, "draft.md", before);
        world.ok(&["edit", "draft.md", "--yes", &answering(&format!("```md\n{TIGHT}```"))]);
        assert_eq!(read(&file), after);
    }
}

#[test]
fn git_applies_the_patch_from_any_folder_and_for_any_name() {
    let world = World::new();
    let folder = world.repo.join("docs");
    std::fs::create_dir(&folder).unwrap();
    for ((before, after), name) in FORMS.into_iter().zip(["plain.md", "a b.md", "\"é\"\t.md", "-x\\.md"]) {
        let file = write(&world, &format!("docs/{name}"), before);
        let patch = world.command(&["edit", "--diff", "--", name, &answering(TIGHT)]).current_dir(&folder).output();
        assert_eq!(read(&file), before);
        write(&world, "change.patch", patch.unwrap().stdout);
        world.git(&["apply", "change.patch"]);
        assert_eq!(read(&file), after);
        world.git(&["-C", "docs", "apply", "--reverse", "../change.patch"]);
        assert_eq!(read(&file), before);
    }
    assert_eq!(world.ok(&["proposals"]), "");
}

#[test]
fn a_symbolic_link_and_the_permissions_stay() {
    let world = World::new();
    let (file, link) = (write(&world, "run.sh", DRAFT), world.repo.join("link"));
    std::fs::set_permissions(&file, Permissions::from_mode(0o751)).unwrap();
    std::os::unix::fs::symlink("run.sh", &link).unwrap();
    world.ok(&["edit", "link", "--yes", &answering(TIGHT)]);
    assert!(link.is_symlink());
    assert_eq!((read(&file).as_str(), file.metadata().unwrap().permissions().mode() & 0o777), (TIGHT, 0o751));
    assert_eq!(world.git(&["status", "--short"]), "?? link\n?? run.sh");
}

#[test]
fn a_bad_request_is_refused_before_any_agent_starts() {
    let world = World::new();
    write(&world, "draft.md", DRAFT);
    write(&world, "latin.txt", b"caf\xe9\n");
    write(&world, "wide.txt", b"h\0i\0");
    write(&world, "blank.txt", " \n");
    write(&world, "huge.txt", "x".repeat((4 << 20) + 1));
    std::fs::set_permissions(write(&world, "locked.md", DRAFT), Permissions::from_mode(0o444)).unwrap();
    let called = world.root.join("called");
    let instruction = script(&format!("touch {}\ntext new", json!(called)));
    for (args, cause) in [
        (&["latin.txt"][..], "not UTF-8 text"),
        (&["wide.txt"], "not UTF-8 text"),
        (&["blank.txt"], "no text to edit"),
        (&["huge.txt"], "4 MiB"),
        (&["locked.md"], "read-only"),
        (&["absent.md"], "cannot read absent.md"),
        (&["."], "not a regular file"),
        (&["draft.md", "--lines", "5:6"], "past the end of the text, which has 5 lines"),
    ] {
        let error = world.refused(&[&["edit"], args, &[&instruction]].concat());
        assert!(error.contains(cause) && error.contains("hint: "), "{args:?}: {error}");
    }
    assert!(world.refused(&["edit", "draft.md", " "]).contains("instruction is empty"));
    for lines in ["0:1", "3:2", "a:b", ""] {
        assert_eq!(world.output(&["edit", "draft.md", "--lines", lines, &instruction]).status.code(), Some(2));
    }
    assert!(!called.exists());
    world.ok(&["edit", "locked.md", "--diff", &instruction]);
    assert!(called.exists());
}
