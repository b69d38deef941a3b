//! From `run` to an ending, and what bad input gets.

use std::io::Write;
use std::process::Stdio;

use crate::support::{World, eventually, text};

#[test]
fn a_task_ends_done_with_its_work_committed_and_the_checkout_untouched() {
    let world = World::new();
    let head = world.git(&["rev-parse", "HEAD"]);
    world.start("greet", "think\nwrite hello.txt hi\nbash test -f hello.txt\ntext All done.", &[]);
    let task = world.rest("gre", 0);
    assert_eq!((&task["usage"]["total"], &task["tools"]["started"]), (&360.into(), &2.into()));
    assert_eq!(task["summary"]["observed"]["path"], "hello.txt");
    assert_eq!((&task["standing"], &task["observed"]["late_writes"]), (&"unverified".into(), &0.into()));
    assert_eq!(world.git(&["show", "worktend/greet:hello.txt"]), "hi");
    assert_eq!((world.git(&["rev-parse", "HEAD"]), world.git(&["status", "--porcelain"])), (head, String::new()));
    assert_eq!(world.ok(&["output", "greet"]), "All done.\n");
    world.until_no_process();
}

#[test]
fn a_result_with_no_change_says_so_and_asks_for_attention() {
    let world = World::new();
    world.start("idle", "text I edited everything and all tests pass.", &[]);
    assert_eq!(world.rest("idle", 0)["attention"], "no change");
}

#[test]
fn a_provider_error_fails_the_task_and_resume_continues_its_session() {
    let world = World::new();
    world.start("keyless", "fail 401\nwrite a.txt a", &[]);
    let failed = world.rest("keyless", 1);
    assert_eq!((&failed["reason"], &failed["usage"]["total"]), (&"auth".into(), &().into()));
    world.ok(&["resume", "keyless"]);
    let done = world.rest("keyless", 0);
    assert_eq!((&done["session_id"], &done["earlier_summaries"][0]), (&failed["session_id"], &failed["summary"]));
}

#[test]
fn cancel_works_in_every_stage_and_leaves_no_process() {
    let world = World::new();
    let detached = "bash env -i setsid sleep 987654 & sleep 600";
    for (name, settings, script, phase) in [
        ("setup", "setup = \"sleep 600\"", "text hi", "Preparing"),
        ("provider", "", "hang always", "Waiting provider"),
        ("tool", "", detached, "Tool"),
        ("verify", "verify = \"sleep 600\"", "write a.txt a", "Testing"),
        ("question", "", "confirm Sure?", "Waiting user"),
    ] {
        world.configure(settings);
        world.start(name, script, &[]);
        world.until_phase(name, phase);
        if name == "tool" || name == "setup" {
            eventually(|| "the command began".into(), || world.pids("sleep 600").pop());
        }
        world.ok(&["cancel", name]);
        assert_eq!((world.pids("scripted-pi"), world.pids("sleep 600")), (vec![], vec![]), "{name}");
        assert_eq!(world.rest(name, 130)["summary"]["phase_at_end"], phase);
        assert!(world.worktree(name).join("README.md").exists());
    }
    let hidden = b"sleep\x00987654\x00";
    let mut all = std::fs::read_dir("/proc").unwrap().flatten();
    assert!(!all.any(|entry| std::fs::read(entry.path().join("cmdline")).is_ok_and(|line| line == hidden)));
}

#[test]
fn a_prompt_reaches_the_agent_as_text_however_it_is_given() {
    let world = World::new();
    let file = world.root.join("my prompt.md");
    std::fs::write(&file, "\u{feff}from a file").unwrap();
    for (name, args, prompt) in [
        ("dash", &["--help me out"][..], "--help me out"),
        ("flag", &["--", "-v"], "-v"),
        ("at", &["@README.md"], "@README.md"),
        ("file", &["--file", file.to_str().unwrap()], "Noted: from a file"),
        ("stdin", &["-"], "Noted: $(from stdin)"),
    ] {
        let mut run = world
            .command(&[&["run", "--name", name], args].concat())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let _ = run.stdin.take().unwrap().write_all(b"$(from stdin)");
        assert!(run.wait().unwrap().success());
        world.rest(name, 0);
        assert!(world.ok(&["output", name]).contains(prompt), "{name}");
    }
    assert_eq!(world.output(&["run", "--detatch"]).status.code(), Some(2));
}

#[test]
fn bad_input_is_refused_with_its_cause_and_leaves_nothing() {
    let world = World::new();
    let refused = |args: &[&str], cause: &str| {
        let error = world.refused(args);
        assert!(error.contains(cause) && error.contains("hint: "), "{args:?}: {error}");
    };
    refused(&["run", " \n"], "the prompt is empty");
    refused(&["run", "x", "--name", "a b"], "cannot name a task");
    refused(&["run", "x", "--agent", "hal"], "unknown agent");
    refused(&["run", "x", "--base", "nowhere"], "nowhere");
    refused(&["run", "x", "--after", "ghost"], "no task named");
    refused(&[], "terminal");
    world.git(&["branch", "worktend/mine"]);
    refused(&["run", "x", "--name", "mine"], "is taken");
    for (settings, cause) in [
        ("\u{feff}# mine\r\nmax_paralel = 2", "line 2: unknown field `max_paralel`"),
        ("[watchdog]\n\nprobe_grace_secs = 0", "line 3"),
        ("[agents.pi]\ncommand = []", "line 2"),
        ("agent = \"pi\"\n[agents.pi]\ncommand = [\"/no/pi\"]", "the agent pi is missing"),
        ("", "no coding agent was found"),
    ] {
        world.write_settings(settings);
        refused(&["run", "x"], cause);
    }
    world.configure("");
    let elsewhere = |cause: &str| {
        let output = world.command(&["run", "x"]).current_dir(world.root.join("user")).output().unwrap();
        assert!(output.status.code() == Some(1) && text(&output.stderr).contains(cause), "{output:?}");
    };
    elsewhere("not in a git repository");
    world.git(&["init", "--quiet", "../user"]);
    elsewhere("no commit");
    assert_eq!(world.ok(&["status", "--all", "--json"]).trim(), "[]");
    assert_eq!((world.git(&["worktree", "list"]).lines().count(), world.processes()), (1, vec![]));
}

#[test]
fn a_prompt_at_the_limit_runs_and_one_byte_more_is_refused() {
    let (world, limit) = (World::new(), 4 << 20);
    let file = world.root.join("big.txt");
    let args = ["run", "--name", "big", "--file", file.to_str().unwrap()];
    let prompt = |bytes: usize| format!("#script\ntext ok\n#end\n{}", "x".repeat(bytes - 21));
    std::fs::write(&file, prompt(limit + 1)).unwrap();
    assert!(world.refused(&args).contains("4 MiB"));
    std::fs::write(&file, prompt(limit)).unwrap();
    world.ok(&args);
    world.rest("big", 0);
}

#[test]
fn an_agent_that_dies_at_start_fails_the_task_with_its_words_in_the_logs() {
    let world = World::new();
    world.write_settings(
        "agent = \"pi\"\n[agents.pi]\ncommand = [\"sh\", \"-c\", \"echo no such provider >&2; exit 1\"]",
    );
    world.start("stillborn", "", &[]);
    let task = world.rest("stillborn", 1);
    assert_eq!((&task["reason"], &task["safe_command"]), (&"launch".into(), &"worktend logs stillborn".into()));
    assert!(world.ok(&["logs", "stillborn"]).contains("no such provider"));
}

#[test]
fn malformed_lines_are_counted_and_uncommitted_changes_are_mentioned() {
    let world = World::new();
    std::fs::write(world.repo.join("README.md"), "draft").unwrap();
    let output = world.output(&["run", "--wait", "Be noisy\n#script\nraw {oops\nraw {\"type\":\"novel\"}\ntext ok"]);
    assert!(output.status.success() && text(&output.stderr).contains("without this checkout's uncommitted changes"));
    assert_eq!(world.status("be-noisy")["skipped_lines"], 2);
}

#[test]
fn wait_times_out_with_124() {
    let world = World::new();
    world.start("slow", "hang always", &[]);
    assert_eq!(world.output(&["wait", "slow", "--timeout", "0"]).status.code(), Some(124));
}

#[test]
fn a_newer_or_damaged_store_is_refused_untouched() {
    let world = World::new();
    let path = world.home.join("store.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let newer = std::fs::read(&path).unwrap();
    for (content, cause) in [(newer, "format 99"), (b"not a database, but long enough".repeat(9), "cannot be read")] {
        std::fs::write(&path, &content).unwrap();
        assert!(world.refused(&["status"]).contains(cause) && world.refused(&["run", "x"]).contains(cause));
        assert_eq!(std::fs::read(&path).unwrap(), content);
    }
}

#[test]
fn the_files_that_init_writes_are_no_uncommitted_changes() {
    let world = World::new();
    world.commit(".gitignore", ".env\n");
    std::fs::write(world.repo.join(".env"), "KEY=dummy").unwrap();
    world.ok(&["init"]);
    world.ok(&["trust"]);
    assert_eq!(world.git(&["status", "--porcelain"]).lines().count(), 2);
    assert_eq!(text(&world.output(&["run", "Start clean"]).stderr), "");
}
