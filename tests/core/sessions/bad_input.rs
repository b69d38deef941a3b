use std::io::{Seek, SeekFrom, Write};

use super::files::{Claude, append, user_file};
use super::{report, sessions, totals};
use crate::support::{World, text};

/// A world with a sound session of 1,000 input tokens, and a second one to damage.
fn beside_a_sound_one() -> (World, Claude) {
    let world = World::new();
    let (sound, other) = (Claude::new(&world, "sound"), Claude::new(&world, "other"));
    sound.write(&[sound.answer("sound", 1000, 1)]);
    other.write(&[other.answer("a", 10, 1), other.answer("b", 20, 1)]);
    assert_eq!(totals(&world)[0], 1030);
    (world, other)
}

#[test]
fn a_half_written_line_waits_and_a_whole_one_needs_no_line_ending() {
    let (world, other) = beside_a_sound_one();
    let line = other.answer("c", 5, 1);
    let (start, end) = line.trim_end().split_at(line.find("},\"stop_details").unwrap() + 1);
    for (piece, input) in [(start, 1030), (end, 1035), ("\r\n", 1035)] {
        append(&other.file, piece);
        let report = report(&world, &[]);
        assert_eq!((report["totals"]["input"].as_u64(), report["skipped_lines"].as_u64()), (Some(input), Some(0)));
    }
}

#[test]
fn a_truncated_replaced_or_deleted_file_counts_as_what_it_now_holds() {
    let (world, other) = beside_a_sound_one();
    std::fs::write(&other.file, other.answer("a", 10, 1)).unwrap();
    assert_eq!(totals(&world)[0], 1010);
    std::fs::write(&other.file, format!("\u{feff}{}{}", other.answer("x", 1, 1), other.answer("y", 2, 1))).unwrap();
    assert_eq!(totals(&world)[0], 1003);
    let draft = world.root.join("draft");
    std::fs::write(&draft, other.answer("z", 7, 1)).unwrap();
    std::fs::rename(draft, &other.file).unwrap();
    assert_eq!(totals(&world)[0], 1007);
    std::fs::remove_file(&other.file).unwrap();
    assert_eq!((totals(&world)[0], sessions(&world).len()), (1000, 1));
}

#[test]
fn malformed_lines_are_counted_and_passed_over() {
    let (world, other) = beside_a_sound_one();
    let bad = b"not json\n{\"usage\": nonsense}\n{\"usage\":\"\xff\"}\n\0\0\0\n[]\n";
    std::fs::File::options().append(true).open(&other.file).unwrap().write_all(bad).unwrap();
    other.write(&[other.answer("c", 5, u64::MAX)]);
    assert_eq!(totals(&world), [1035, u64::MAX]);
    assert!(text(&world.output(&["usage"]).stderr).contains("5 malformed lines"));
    assert_eq!(sessions(&world).len(), 2);
}

#[test]
fn a_line_past_the_limit_is_skipped() {
    let (world, other) = beside_a_sound_one();
    let mut file = std::fs::File::options().write(true).open(&other.file).unwrap();
    file.seek(SeekFrom::End(65 << 20)).unwrap();
    write!(file, "\n{}", other.answer("c", 5, 1)).unwrap();
    let report = report(&world, &[]);
    assert_eq!((report["totals"]["input"].as_u64(), report["skipped_lines"].as_u64()), (Some(1035), Some(1)));
}

#[test]
fn what_cannot_be_read_is_named_and_the_rest_is_counted() {
    let (world, other) = beside_a_sound_one();
    // Permissions would not stop root.
    append(&user_file(&world, ".codex/sessions"), "a file where a folder belongs");
    let folder = other.file.parent().unwrap();
    std::os::unix::fs::symlink("loop", folder.join("loop")).unwrap();
    assert!(world.program("mkfifo").arg(folder.join("pipe.jsonl")).status().unwrap().success());
    assert_eq!(totals(&world)[0], 1030);
    let warned = text(&world.output(&["sessions"]).stderr);
    assert!(warned.contains(".codex/sessions is left out") && warned.contains("loop is left out"), "{warned}");
}

#[test]
fn a_damaged_cache_is_made_anew() {
    let (world, _) = beside_a_sound_one();
    for file in std::fs::read_dir(world.home.join("watched")).unwrap() {
        std::fs::write(file.unwrap().path(), "not a database, and long enough to be taken for one".repeat(99)).unwrap();
    }
    assert_eq!(totals(&world)[0], 1030);
}

#[test]
fn escape_codes_in_a_file_stay_text() {
    let world = World::new();
    let mut claude = Claude::new(&world, "one");
    claude.cwd = "/tmp/\x1b]0;title\x07".into();
    claude.write(&[claude.answer("a", 1, 1)]);
    let shown = world.ok(&["sessions"]) + &world.ok(&["usage", "--by", "repo"]);
    assert!(shown.matches("]0;title").count() == 2 && !shown.contains(['\x1b', '\x07']), "{shown}");
}
