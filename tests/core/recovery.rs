//! The watchdog, waits and the keeper against real processes.

use worktend::evidence::{Event, WatchdogEvent};
use worktend::home::Home;
use worktend::store::Reader;

use crate::support::{World, kill};

/// Long enough for a loaded machine to start the scripted Pi.
const QUICK: &str = "[watchdog]\nmeaningful_silence_secs = 3\nobserved_activity_grace_secs = 1\nprobe_grace_secs = 1\nfence_after_secs = 4\nlate_watch_secs = 1\n";

fn watchdog_events(world: &World, name: &str) -> Vec<WatchdogEvent> {
    let (reader, task) = Reader::open_at(&Home::at(world.home.clone()), None, name).unwrap();
    let pick = |event| if let Event::Watchdog(event) = event { Some(event) } else { None };
    reader.events(task.id).unwrap().into_iter().filter_map(|stamped| pick(stamped.event)).collect()
}

#[test]
fn a_hang_is_suspected_fenced_and_resumed_in_the_same_session() {
    let world = World::new();
    world.configure(QUICK);
    world.start("hang", "write a.txt a\nhang\nwrite b.txt b", &[]);
    let task = world.rest("hang", 0);
    use WatchdogEvent::{FenceOpened, Fenced, ResumeCharged, Suspected};
    let events = watchdog_events(&world, "hang");
    assert!(matches!(events[..], [Suspected, FenceOpened(_), Fenced(_), ResumeCharged, Fenced(_)]), "{events:?}");
    assert_eq!((&task["source"]["attempt"], &task["source"]["continuation_epoch"]), (&1.into(), &1.into()));
    assert_eq!((&task["watchdog"]["attested"], &task["usage"]["possibly_unattributed"]), (&true.into(), &true.into()));
    assert!(task["watchdog"]["probe_answered_at"].is_string());
    world.until_no_process();
}

#[test]
fn a_spent_budget_stalls_and_resume_grants_exactly_one_more() {
    let world = World::new();
    world.start("dying", "write a.txt a\ndie always", &[]);
    for continuations in [3, 4] {
        let task = world.rest("dying", 3);
        assert_eq!(task["watchdog"]["continuations"], continuations);
        assert_eq!(
            (&task["reason"], &task["safe_command"]),
            (&"continuations-spent".into(), &"worktend resume dying".into())
        );
        world.ok(&["resume", "dying"]);
    }
}

#[test]
fn a_lost_session_is_never_prompted_and_retry_starts_a_new_one() {
    let world = World::new();
    world.start("lost", "write a.txt a\nlose-session\ndie", &[]);
    let held = world.rest("lost", 3);
    assert_eq!((&held["reason"], &held["watchdog"]["attested"]), (&"session-not-attested".into(), &false.into()));
    world.ok(&["retry", "lost"]);
    let again = world.until("lost", |task| task["source"]["attempt"] == 2 && task["phase"] == "Stalled");
    assert_ne!(again["session_id"], held["session_id"]);
}

#[test]
fn a_quiet_tool_is_suspected_then_held_alive_and_recovers_when_it_ends() {
    let world = World::new();
    world.configure("[watchdog]\ntool_lease_secs = 1\ntool_lease_renewal_secs = 1\ntool_lease_cap_secs = 3");
    let gate = world.root.join("gate");
    world.start("build", &format!("bash until test -e '{}'; do sleep 0.1; done", gate.display()), &[]);
    let held = world.rest("build", 3);
    assert_eq!((&held["reason"], &held["tools"]["open"][0]["name"]), (&"tool-lease-cap".into(), &"bash".into()));
    assert!(matches!(watchdog_events(&world, "build")[..], [WatchdogEvent::Suspected, WatchdogEvent::Held(_)]));
    std::fs::write(gate, "").unwrap();
    assert_eq!(world.until_phase("build", "Done")["source"]["process_epoch"], 1);
}

#[test]
fn endless_rewriting_defers_suspicion_only_to_the_cap() {
    let world = World::new();
    let policy = "meaningful_silence_secs = 3\nobserved_activity_grace_secs = 30\nmax_observed_only_extension_secs = 2";
    world.configure(&format!("[watchdog]\n{policy}"));
    world.start("churn", "hang always", &[]);
    let before = world.until_phase("churn", "Waiting provider");
    let (file, round) = (world.worktree("churn").join("log.txt"), std::cell::Cell::new(0));
    let suspect = world.until("churn", |task| {
        std::fs::write(&file, round.replace(round.get() + 1).to_string()).unwrap();
        assert_eq!(task["proven"], before["proven"]);
        assert!(task["phase"] == "Waiting provider" || task["phase"] == "Suspect");
        task["phase"] == "Suspect" && task["observed"]["seq"].is_number()
    });
    assert_eq!(suspect["watchdog"]["extension_used_secs"], 2);
}

#[test]
fn a_question_parks_the_task_until_its_answer_even_if_the_process_is_gone() {
    let world = World::new();
    for (name, killed) in [("alive", false), ("gone", true)] {
        world.start(name, "ask Which colour?", &[]);
        world.rest(name, 4);
        let waiting = world.until(name, |task| task["tools"]["last"].is_object() && task["tools"]["open"][0].is_null());
        assert!(world.ok(&["answer", name]).contains("Which colour?"));
        assert!(world.refused(&["answer", name, "--allow"]).contains("asks a question"));
        assert!(world.refused(&["answer", name, "--id", "9", "red"]).contains("no longer waits"));
        if killed {
            world.pids("scripted-pi").into_iter().for_each(kill);
            world.until_no_process();
            assert_eq!(world.status(name)["phase"], "Waiting user");
        }
        world.ok(&["answer", name, "blue"]);
        let done = world.rest(name, 0);
        assert_eq!(
            (&done["session_id"], &done["source"]["attempt"]),
            (&waiting["session_id"], &(1 + u8::from(killed)).into())
        );
        assert!(world.ok(&["output", name]).contains("blue"));
    }
}

#[test]
fn an_approval_can_be_denied_or_allowed_for_the_whole_task() {
    let world = World::new();
    world.start("asks", "confirm Drop it?\nconfirm Run it?\nconfirm Run it?", &[]);
    for reply in ["--deny", "--allow-again"] {
        world.rest("asks", 4);
        world.ok(&["answer", "asks", reply]);
    }
    world.rest("asks", 0);
    let output = world.ok(&["output", "asks"]);
    assert_eq!((output.matches("false").count(), output.matches("true").count()), (1, 2), "{output}");
}

#[test]
fn an_agent_cannot_answer_or_start_by_accident() {
    let world = World::new();
    world.start("sly", "bash worktend run more 2>refusal.txt; worktend answer sly --allow 2>>refusal.txt", &[]);
    world.rest("sly", 0);
    assert_eq!(world.git(&["show", "worktend/sly:refusal.txt"]).matches("refused from inside a task").count(), 2);
}

#[test]
fn kills_at_any_moment_lose_nothing_double_nothing_and_refill_nothing() {
    let world = World::new();
    world.configure("[watchdog]\nmax_continuations = 99");
    let gate = world.root.join("gate");
    let steps: String = (0..60).map(|step| format!("stream 8\nwrite f{step}.txt x\nbash sleep 0.02\n")).collect();
    world.start("victim", &format!("pace 4\n{steps}until {}", serde_json::json!(gate)), &[]);
    let mut before = world.until("victim", |task| task["tools"]["started"].as_u64() > Some(0));
    let mut random = 2027_u64;
    for round in 0..12 {
        // The moment is a seeded number of events away.
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let moment = before["seq"].as_u64().unwrap() + (random >> 60);
        world.until("victim", |task| {
            task["seq"].as_u64() >= Some(moment) || task["tools"]["started"].as_u64() > Some(100)
        });
        let victims =
            [&["scripted-pi"][..], &["worktend supervisor"], &["worktend keeper", "worktend supervisor"]][round % 3];
        for victim in victims {
            kill(world.pid(victim));
        }
        if victims.len() == 2 {
            world.until("victim", |task| task["orphaned"] == true);
            assert!(world.refused(&["wait", "victim"]).contains("supervisor of victim is gone"));
            world.ok(&["resume", "--all"]);
        }
        let after = world.until("victim", |task| {
            assert!(world.programs("scripted-pi").len() <= 1);
            task["watchdog"]["continuations"].as_u64() > before["watchdog"]["continuations"].as_u64()
                && task["watchdog"]["state"] == "Active"
        });
        assert_eq!(after["watchdog"]["continuations"], round + 1);
        assert!(after["usage"]["total"].as_u64() >= before["usage"]["total"].as_u64());
        assert_eq!(after["session_id"], before["session_id"]);
        before = after;
    }
    std::fs::write(gate, "").unwrap();
    assert_eq!(world.rest("victim", 0)["usage"]["total"], world.tokens_in_session_files(1));
    world.until_no_process();
}

#[test]
fn cancel_ends_the_agent_even_while_its_supervisor_is_frozen() {
    use rustix::process::{Pid, Signal, kill_process};
    let world = World::new();
    world.start("frozen", "bash sleep 876", &[]);
    world.until("frozen", |task| task["phase"] == "Tool" && task["observed"]["health"] == "watching");
    let supervisor = Pid::from_raw(world.pid("worktend supervisor")).unwrap();
    // Held here, so that the supervisor is not frozen in the middle of a write.
    let turn = std::fs::File::open(world.home.join("run/write.lock")).unwrap();
    turn.lock().unwrap();
    kill_process(supervisor, Signal::STOP).unwrap();
    let stat = || std::fs::read_to_string(format!("/proc/{supervisor}/stat")).unwrap();
    crate::support::eventually(stat, || stat().contains(") T ").then_some(()));
    drop(turn);
    let mut cancel = world.command(&["cancel", "frozen"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    let left = || [world.pids("scripted-pi"), world.pids("sleep 876")].concat();
    crate::support::eventually(|| format!("{:?} end", left()), || left().is_empty().then_some(()));
    kill_process(supervisor, Signal::CONT).unwrap();
    assert!(cancel.wait().unwrap().success());
    world.rest("frozen", 130);
}
