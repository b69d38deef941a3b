use serde_json::{Value, json};

use super::files::{Claude, append, recorded, user_file};
use super::{report, sessions, totals};
use crate::support::{World, text};

fn column(report: &Value, key: &str) -> Value {
    report["groups"].as_array().unwrap().iter().map(|group| json!([group["name"], group[key]])).collect()
}

#[test]
fn every_recorded_session_file_gives_what_replay_gives() {
    for (agent, total) in [("pi", 7184), ("claude", 7100), ("codex", 5470)] {
        let world = World::new();
        let file = recorded(&world, agent);
        let replayed: Value =
            serde_json::from_str(&world.ok(&["replay", "--agent", agent, file.to_str().unwrap(), "--json"])).unwrap();
        let (counted, listed) = (report(&world, &[]), sessions(&world));
        assert_eq!(counted["totals"]["total"], total);
        for key in ["input", "output", "cache_read", "cache_write", "cost_usd"] {
            assert_eq!(counted["totals"][key], replayed["usage"][key], "{agent} {key}");
        }
        assert_eq!(counted["totals"]["cost_partial"], agent == "codex");
        assert_eq!((&listed[0]["usage"], &listed[0]["session_id"]), (&counted["totals"], &replayed["session_id"]));
    }
}

#[test]
fn a_file_read_in_pieces_cut_anywhere_adds_up_to_the_same() {
    for agent in ["pi", "claude", "codex"] {
        let world = World::new();
        let file = recorded(&world, agent);
        let (whole, expected) = (std::fs::read(&file).unwrap(), report(&world, &[]));
        let mut grown = std::fs::File::create(&file).unwrap();
        for piece in whole.chunks(whole.len() / 11) {
            std::io::Write::write_all(&mut grown, piece).unwrap();
            assert_eq!(report(&world, &[])["skipped_lines"], 0);
        }
        assert_eq!(report(&world, &[]), expected, "{agent}");
    }
}

#[test]
fn repeated_rows_count_once_with_or_without_a_request_id() {
    let world = World::new();
    let claude = Claude::new(&world, "one");
    let bare = claude.answer("b", 1, 2).replace(r#""requestId":"req_b","#, "");
    claude.write(&[
        claude.answer("a", 10, 20),
        claude.answer("a", 10, 20),
        bare.clone(),
        bare,
        claude.answer("a", 10, 20),
    ]);
    assert_eq!(totals(&world), [11, 22]);

    let rollout = recorded(&world, "codex");
    let doubled: String =
        std::fs::read_to_string(&rollout).unwrap().lines().map(|line| format!("{line}\n{line}\n")).collect();
    std::fs::write(rollout, doubled).unwrap();
    assert_eq!(totals(&world), [11 + 210, 22 + 120]);
}

#[test]
fn of_several_repeats_the_last_is_right_even_when_it_comes_later() {
    let world = World::new();
    let claude = Claude::new(&world, "one");
    claude.write(&[claude.block("a", json!({"type": "text"}), None, 10, 1), claude.answer("a", 10, 5)]);
    assert_eq!(totals(&world), [10, 5]);
    claude.write(&[claude.answer("a", 10, 90)]);
    assert_eq!(totals(&world), [10, 90]);
}

#[test]
fn a_fork_adds_only_what_is_new_in_it() {
    let world = World::new();
    let (parent, fork) = (Claude::new(&world, "parent"), Claude::new(&world, "fork"));
    parent.write(&[parent.answer("a", 10, 20), parent.statement(1, 10, 20, 0.5)]);
    // It has the parent's responses and not its statement, yet its own statement includes the parent's.
    fork.write(&[fork.answer("a", 10, 20), fork.answer("b", 1, 2), fork.statement(2, 11, 22, 0.75)]);
    parent.write(&[parent.answer("c", 100, 200), parent.statement(2, 110, 220, 1.5)]);
    let counted = &report(&world, &[])["totals"];
    assert_eq!(
        (&counted["input"], &counted["cost_usd"], &counted["cost_partial"]),
        (&json!(111), &json!(1.75), &json!(false))
    );

    let pi = recorded(&world, "pi");
    let copied = std::fs::read_to_string(&pi).unwrap().replace("run-0001", "run-0002");
    std::fs::write(pi.with_file_name("2.jsonl"), copied).unwrap();
    assert_eq!(totals(&world)[0], 111 + 1825);
    std::fs::remove_file(pi).unwrap();
    assert_eq!(totals(&world)[0], 111 + 1825, "the fork still holds that history");
}

#[test]
fn a_statement_adds_side_requests_but_not_subagents_again() {
    let world = World::new();
    let claude = Claude::new(&world, "one");
    let subagent = claude.subagent();
    subagent.write(&[subagent.answer("sub", 100, 200)]);
    let statement = claude.statement(2, 117, 223, 0.25);
    claude.write(&[claude.answer("a", 10, 20), statement.clone(), statement]);
    assert_eq!(totals(&world), [117, 223]);
    let listed = sessions(&world);
    assert_eq!(
        (listed.len(), &listed[0]["usage"]["input"], &listed[0]["usage"]["cost_usd"]),
        (1, &json!(117), &json!(0.25))
    );
}

#[test]
fn the_agents_guesses_for_a_cut_off_response_are_left_out() {
    let world = World::new();
    let claude = Claude::new(&world, "one");
    let cut = claude.block("cut", json!({"type": "text"}), None, 50, 1);
    claude.write(&[claude.answer("a", 10, 20), cut, claude.statement(2, 60, 43, 0.5)]);
    let counted = &report(&world, &[])["totals"];
    assert_eq!(
        (&counted["output"], &counted["cost_usd"], &counted["possibly_unattributed"]),
        (&json!(20), &json!(null), &json!(true))
    );
}

#[test]
fn a_cost_that_misses_a_killed_process_is_partial() {
    let world = World::new();
    let claude = Claude::new(&world, "one");
    claude.write(&[claude.answer("killed", 10, 20), claude.answer("b", 1, 2), claude.statement(1, 1, 2, 0.5)]);
    assert_eq!(totals(&world), [11, 22]);
    assert!(world.ok(&["usage"]).contains("$0.5000 (partial)"));
}

#[test]
fn days_are_local_and_since_cuts_at_local_midnight() {
    let mut world = World::new();
    let mut claude = Claude::new(&world, "one");
    for (id, at, input) in [("a", "2027-01-01T14:59:59.999Z", 1), ("b", "2027-01-01T15:00:00.000Z", 20)] {
        claude.at = at.into();
        claude.write(&[claude.answer(id, input, 1)]);
    }
    world.env.push(("TZ".into(), "UTC0".into()));
    assert_eq!(column(&report(&world, &[]), "input"), json!([["2027-01-01", 21]]));
    world.env.push(("TZ".into(), "JST-9".into()));
    assert_eq!(column(&report(&world, &[]), "input"), json!([["2027-01-01", 1], ["2027-01-02", 20]]));
    assert_eq!(report(&world, &["--since", "2027-01-02"])["totals"]["input"], 20);
    assert_eq!(report(&world, &["--since", "2027-01-01T14:00:00Z"])["totals"]["input"], 21);
    assert_eq!(report(&world, &["--since", "500y"])["totals"]["input"], 21);
    let refused = world.output(&["usage", "--since", "soon"]);
    assert!(refused.status.code() == Some(2) && text(&refused.stderr).contains("2027-01-31"));
}

#[test]
fn tasks_and_sessions_are_grouped_together() {
    let world = World::new();
    world.start("job", "text Done.", &[]);
    world.rest("job", 0);
    let mut claude = Claude::new(&world, "one");
    claude.cwd = world.repo.join("src/deleted");
    claude.write(&[claude.answer("a", 7, 1)]);
    let by = |grouping| column(&report(&world, &["--by", grouping]), "input");
    assert_eq!(by("agent"), json!([["claude", 7], ["pi", 100]]));
    assert_eq!(by("task"), json!([["(started by hand)", 7], ["job", 100]]));
    assert_eq!(by("repo"), json!([[world.repo, 107]]));
    assert_eq!(by("model")[0], json!(["claude-sonnet-4-6", 7]));
    assert_eq!(column(&report(&world, &["--by", "agent"]), "cost_usd"), json!([["claude", null], ["pi", 0.0006]]));
    assert_eq!(report(&world, &[])["totals"]["cost_partial"], true);

    // The task's own file, put where Pi keeps those of sessions started by hand.
    let own = std::fs::read_dir(world.home.join("sessions/1")).unwrap().flatten().map(|file| file.path());
    let own = own.into_iter().find(|path| path.extension().is_some_and(|it| it == "jsonl")).unwrap();
    std::fs::copy(own, user_file(&world, ".pi/agent/sessions/x/copy.jsonl")).unwrap();
    assert_eq!(by("task"), json!([["(started by hand)", 7], ["job", 100]]));

    world.configure("watch_sessions = false");
    assert_eq!((totals(&world), sessions(&world).len()), ([100, 20], 0));
}

#[test]
fn files_are_found_where_each_agents_settings_put_them() {
    let mut world = World::new();
    for agent in ["pi", "claude", "codex"] {
        recorded(&world, agent);
    }
    let (all, user) = (totals(&world), world.root.join("user"));
    for (from, to) in [(".claude", "c"), (".codex", "x"), (".pi/agent/sessions", "kept")] {
        std::fs::rename(user.join(from), user.join(to)).unwrap();
    }
    assert_eq!(totals(&world), [0, 0]);
    append(&user_file(&world, "p/settings.json"), r#"{"sessionDir": "~/kept"}"#);
    for (name, folder) in [("CLAUDE_CONFIG_DIR", "c"), ("CODEX_HOME", "x"), ("PI_CODING_AGENT_DIR", "p")] {
        world.env.push((name.into(), user.join(folder).into()));
    }
    assert_eq!(totals(&world), all);
}

#[test]
fn no_text_is_kept_or_shown_and_nothing_is_written_among_the_agents_files() {
    let world = World::new();
    for agent in ["pi", "claude", "codex"] {
        recorded(&world, agent);
    }
    let listing = || text(&world.program("ls").arg("-lAR").arg(world.root.join("user")).output().unwrap().stdout);
    let before = listing();
    let shown = [&["sessions"][..], &["sessions", "--json"], &["usage"]].map(|args| world.ok(args)).concat();
    assert!(shown.contains("codex") && !shown.contains("CANARY"), "{shown}");
    let kept: Vec<u8> = std::fs::read_dir(world.home.join("watched"))
        .unwrap()
        .flat_map(|file| std::fs::read(file.unwrap().path()).unwrap())
        .collect();
    assert!(text(&kept).contains("run-0001") && !text(&kept).contains("CANARY"));
    assert_eq!(listing(), before);
}

#[test]
fn only_new_bytes_are_read() {
    let world = World::new();
    let claude = Claude::new(&world, "one");
    let padding = claude.prompt(&"x".repeat(2000));
    claude.write(&[padding.clone(), claude.answer("a", 11, 1), padding]);
    assert_eq!(totals(&world)[0], 11);
    // No agent does this. It shows that the middle of a file that has grown is not looked at again.
    let changed =
        std::fs::read_to_string(&claude.file).unwrap().replace(r#""input_tokens":11"#, r#""input_tokens":99"#);
    std::fs::write(&claude.file, changed + &claude.answer("b", 100, 1)).unwrap();
    assert_eq!(totals(&world)[0], 111);
}
