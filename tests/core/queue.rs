//! Setup, the queue, verify, budgets, follow-ups and notifications.

use crate::support::{World, eventually};

#[test]
fn tasks_take_turns_and_one_that_waits_for_its_user_frees_its_slot() {
    let world = World::new();
    world.configure("max_parallel = 1");
    let gate = world.root.join("gate");
    world.start("first", &format!("until {}\nconfirm Go?", serde_json::json!(gate)), &[]);
    world.start("second", "hang always", &[]);
    world.start("third", "text hi", &[]);
    world.until_phase("first", "Waiting provider");
    assert_eq!(world.status("second")["phase"], "Queued");
    std::fs::write(gate, "").unwrap();
    world.until_phase("second", "Waiting provider");
    assert_eq!(world.status("third")["phase"], "Queued");
    world.ok(&["cancel", "second"]);
    world.rest("third", 0);
}

#[test]
fn twenty_tasks_started_at_once_all_finish_with_names_and_ports_of_their_own() {
    let world = World::new();
    let prompt = "Same words\n#script\nbash echo $WORKTEND_TASK >name; echo $WORKTEND_PORT >port";
    let runs: Vec<_> = (0..20)
        .map(|_| world.command(&["run", prompt]).stdout(std::process::Stdio::piped()).spawn().unwrap())
        .collect();
    let mut ports = std::collections::HashSet::new();
    for run in runs {
        let name = crate::support::text(&run.wait_with_output().unwrap().stdout).trim().to_owned();
        world.rest(&name, 0);
        assert_eq!(world.git(&["show", &format!("worktend/{name}:name")]), name);
        ports.insert(world.git(&["show", &format!("worktend/{name}:port")]).parse::<u16>().unwrap());
    }
    assert_eq!(ports.len(), 20);
}

#[test]
fn a_task_builds_on_those_it_names_and_says_why_when_one_failed() {
    let world = World::new();
    let gate = world.root.join("gate");
    let until = format!("until {}", serde_json::json!(gate));
    world.start("left", &format!("{until}\nwrite left.txt l"), &[]);
    world.start("right", "write right.txt r", &[]);
    world.start("broken", &format!("{until}\nfail 500"), &[]);
    world.start("both", "bash cat left.txt right.txt >both.txt", &["--after", "left,right"]);
    world.start("doomed", "text hi", &["--after", "broken"]);
    assert_eq!(world.status("both")["phase"], "Queued");
    std::fs::write(gate, "").unwrap();
    world.rest("both", 0);
    assert_eq!(world.git(&["show", "worktend/both:both.txt"]).replace('\n', ""), "lr");
    assert_eq!(world.rest("doomed", 1)["reason"], "dependency");
    assert!(world.ok(&["logs", "doomed"]).contains("broken is Failed (provider)"));
}

#[test]
fn a_repository_file_has_no_effect_until_that_exact_content_is_trusted() {
    let world = World::new();
    world.commit(".worktend.toml", "setup = \"echo ready >made.txt; echo installing\"\r\n");
    assert!(world.refused(&["run", "x"]).contains("worktend trust"));
    world.ok(&["trust"]);
    world.start("ready", "bash cp made.txt copy.txt", &[]);
    world.rest("ready", 0);
    assert_eq!(world.git(&["show", "worktend/ready:copy.txt"]), "ready");
    assert!(world.ok(&["logs", "ready"]).contains("\ninstalling\n"));
    world.commit(".worktend.toml", "setup = \"exit 7\"\n");
    assert!(world.refused(&["run", "x"]).contains("not trusted"));
    world.ok(&["trust"]);
    world.start("unready", "text hi", &[]);
    assert_eq!(world.rest("unready", 1)["reason"], "setup");
}

#[test]
fn a_failed_verify_goes_back_to_the_same_session_twice_at_most() {
    let world = World::new();
    let verify = ["--verify", "test -e fixed || { echo 2 tests broke; exit 1; }"];
    world.start("mended", "write a.txt a\nsettle\nwrite fixed yes", &verify);
    let mended = world.rest("mended", 0);
    assert_eq!((&mended["standing"], &mended["watchdog"]["continuations"]), (&"verified".into(), &0.into()));
    assert_eq!(mended["result"]["commit"], world.git(&["rev-parse", "worktend/mended"]));

    world.start("hopeless", "write a.txt a", &verify);
    assert_eq!(world.rest("hopeless", 1)["reason"], "verify");
    assert_eq!(world.ok(&["output", "hopeless"]).matches("Noted: The verify command").count(), 2);
    assert_eq!(world.ok(&["logs", "hopeless"]).matches("\n2 tests broke").count(), 3);
}

#[test]
fn what_verify_changes_is_committed_and_verified_once_more() {
    let world = World::new();
    world.start("tidy", "write a.txt a", &["--verify", "echo formatted >a.txt"]);
    let task = world.rest("tidy", 0);
    assert_eq!(world.git(&["show", &format!("{}:a.txt", task["result"]["commit"].as_str().unwrap())]), "formatted");
    assert_eq!(world.ok(&["logs", "tidy"]).matches("verify passed").count(), 2);
}

#[test]
fn a_worktree_on_another_branch_is_held_until_it_is_put_right() {
    let world = World::new();
    world.start("astray", "bash git switch -qc other && echo x >x.txt", &[]);
    assert_eq!(world.rest("astray", 3)["reason"], "wrong-branch");
    world.git(&["-C", world.worktree("astray").to_str().unwrap(), "switch", "-q", "worktend/astray"]);
    world.ok(&["resume", "astray"]);
    world.rest("astray", 0);
    assert_eq!(world.git(&["show", "worktend/astray:x.txt"]), "x");
}

#[test]
fn a_token_budget_stops_the_agent_and_resume_goes_on() {
    let world = World::new();
    world.start("thrifty", "write a.txt a\nbash sleep 600\nwrite b.txt b", &["--max-tokens", "200"]);
    assert_eq!(world.rest("thrifty", 3)["reason"], "token-budget");
    assert_eq!(world.pids("scripted-pi"), [0; 0]);
    world.ok(&["resume", "thrifty"]);
    world.until("thrifty", |task| task["source"]["continuation_epoch"] == 1 && task["observed"]["path"] == "b.txt");
}

#[test]
fn a_cost_limit_that_cannot_see_a_price_holds_at_the_first_response() {
    let world = World::new();
    world.start("blind", "price none\nbash sleep 600\nwrite b.txt b", &["--max-cost", "5"]);
    assert_eq!(world.rest("blind", 3)["reason"], "cost-unknown");
    world.ok(&["resume", "blind"]);
    world.rest("blind", 0);
}

#[test]
fn say_steers_a_running_task_and_follows_up_an_ended_one_in_its_session() {
    let world = World::new();
    let gate = world.root.join("gate");
    world.start("talk", &format!("until {}\nwrite a.txt a", serde_json::json!(gate)), &[]);
    world.until_phase("talk", "Waiting provider");
    assert!(world.ok(&["say", "talk", "mind the tests"]).contains("queued"));
    std::fs::write(gate, "").unwrap();
    let first = world.rest("talk", 0);
    assert_eq!(world.session_files(1).matches("mind the tests").count(), 1);
    assert!(world.ok(&["say", "talk", "More\n#script\nwrite b.txt b"]).contains("delivered"));
    let second = world.rest("talk", 0);
    assert_eq!((&second["session_id"], &second["source"]["generation"]), (&first["session_id"], &2.into()));
    assert_eq!((&second["usage"]["total"], &second["earlier_summaries"][0]), (&240.into(), &first["summary"]));
    assert_eq!(world.git(&["show", "worktend/talk:b.txt"]), "b");
}

#[test]
fn the_notify_command_runs_once_per_event_with_no_screen_open() {
    let world = World::new();
    world.configure("notify_command = 'echo $WORKTEND_TASK $WORKTEND_EVENT >>\"$HOME/events\"'");
    world.start("loud", "confirm Go?", &[]);
    let events = || std::fs::read_to_string(world.root.join("user/events")).unwrap_or_default();
    eventually(events, || (!events().is_empty()).then_some(()));
    world.ok(&["answer", "loud", "--allow"]);
    world.rest("loud", 0);
    world.until_no_process();
    assert_eq!(events(), "loud waiting\nloud done\n");
}

#[test]
fn a_dependency_that_has_landed_is_not_merged_in_again_and_a_discarded_one_is_refused() {
    let world = World::new();
    for name in ["landed", "dropped"] {
        world.start(name, &format!("write {name}.txt old"), &[]);
        world.rest(name, 0);
    }
    world.ok(&["merge", "landed", "--message", "Land it"]);
    world.commit("landed.txt", "new");
    world.start("next", "bash cp landed.txt copy.txt", &["--after", "landed"]);
    world.rest("next", 0);
    assert_eq!(world.git(&["show", "worktend/next:copy.txt"]), "new");
    world.ok(&["discard", "dropped"]);
    assert!(world.refused(&["run", "More", "--after", "dropped"]).contains("discarded"));
}

#[test]
fn what_setup_changes_is_not_the_tasks_work() {
    let world = World::new();
    world.configure("setup = \"echo made >made.txt; echo pinned >>README.md\"");
    world.start("idle", "text Nothing to do", &[]);
    assert_eq!(world.rest("idle", 0)["standing"], "no change");
    for (name, strategy) in [("one", "--squash"), ("two", "--merge"), ("three", "--rebase")] {
        world.start(name, &format!("bash cp made.txt {name}"), &[]);
        world.rest(name, 0);
        world.ok(&["merge", name, strategy]);
    }
    assert_eq!(world.git(&["ls-files"]), "README.md\none\nthree\ntwo");
    assert_eq!(world.git(&["show", "main:README.md"]), "# Shop");
}

#[test]
fn a_linked_worktree_without_settings_of_its_own_takes_those_of_the_main_checkout() {
    let mut world = World::new();
    std::fs::write(world.repo.join(".worktend.toml"), "verify = \"true\"").unwrap();
    world.ok(&["trust"]);
    world.git(&["worktree", "add", "--quiet", "../linked"]);
    world.repo = world.root.join("linked");
    world.start("checked", "write a.txt a", &[]);
    assert_eq!(world.rest("checked", 0)["standing"], "verified");
}

#[test]
fn a_budget_passed_by_the_last_response_holds_too_and_resume_spends_no_more() {
    let world = World::new();
    world.start("quick", "usage 1000 1\ntext Done", &["--max-tokens", "200"]);
    assert_eq!(world.rest("quick", 3)["reason"], "token-budget");
    world.ok(&["resume", "quick"]);
    assert_eq!(world.rest("quick", 0)["usage"]["total"], 1001);
}

#[test]
fn the_list_counts_every_go_at_a_task() {
    let world = World::new();
    world.start("twice", "usage 300 20\ntext One", &[]);
    world.rest("twice", 0);
    world.ok(&["say", "twice", "More\n#script\nusage 100 1\ntext Two"]);
    world.rest("twice", 0);
    assert!(world.ok(&["status"]).contains(" 421 "), "{}", world.ok(&["status"]));
}

#[test]
fn a_follow_up_has_the_environment_of_its_own_shell_however_soon_it_comes() {
    let mut world = World::new();
    world.configure("[watchdog]\nlate_watch_secs = 600");
    world.start("keyed", "text One", &[]);
    world.rest("keyed", 0);
    world.env.push(("KEY".into(), "new".into()));
    world.ok(&["say", "keyed", "More\n#script\nbash echo $KEY >key"]);
    world.rest("keyed", 0);
    assert_eq!(world.git(&["show", "worktend/keyed:key"]), "new");
}

#[test]
fn a_resume_after_verify_kept_failing_tells_the_agent_of_that_failure() {
    let world = World::new();
    world.start("hopeless", "write a.txt a", &["--verify", "echo 2 tests broke; false"]);
    world.rest("hopeless", 1);
    world.ok(&["resume", "hopeless"]);
    world.rest("hopeless", 1);
    let output = world.ok(&["output", "hopeless"]);
    assert!(output.matches("\n2 tests broke").count() == 5 && !output.contains("was stopped"), "{output}");
}

#[test]
fn a_follow_up_names_its_own_commit_unless_it_makes_the_first() {
    let world = World::new();
    world.start("shop", "fail 500", &[]);
    world.rest("shop", 1);
    for (message, file) in [("Go on", "a.txt"), ("Add a test", "b.txt")] {
        world.ok(&["say", "shop", &format!("{message}\n#script\nwrite {file} x")]);
        world.rest("shop", 0);
    }
    assert_eq!(world.git(&["log", "--format=%s", "main..worktend/shop"]), "Add a test\nDo shop");
}
