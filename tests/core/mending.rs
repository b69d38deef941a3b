//! Putting right what a task was started with, and building on tasks whose work is tangled with other changes.

use crate::support::World;

#[test]
fn a_resume_takes_new_limits_from_the_settings_or_from_flags_which_stay() {
    let world = World::new();
    world.configure("max_tokens = 100");
    world.start("thirsty", "bash sleep 600\nbash sleep 600\nbash sleep 600\nwrite a.txt a\nwrite b.txt b", &[]);
    let limit_after = |args: &[&str], code| {
        world.ok(args);
        world.rest("thirsty", code);
        let status = world.ok(&["status", "thirsty"]);
        status.lines().find_map(|line| line.strip_prefix("Limits")).unwrap().trim().to_owned()
    };
    assert_eq!(limit_after(&["status"], 3), "100 tokens");
    world.configure("max_tokens = 110");
    assert_eq!(limit_after(&["resume", "thirsty"], 3), "110 tokens");
    assert_eq!(limit_after(&["resume", "thirsty", "--max-tokens", "90"], 3), "90 tokens");
    assert_eq!(limit_after(&["resume", "thirsty", "--max-tokens", "9000"], 0), "9000 tokens");
    assert_eq!(limit_after(&["say", "thirsty", "Thanks"], 0), "9000 tokens");
}

#[test]
fn a_corrected_verify_command_runs_on_the_work_as_it_is_with_no_further_turn() {
    let world = World::new();
    world.start("typo", "write a.txt a", &["--verify", "ture"]);
    assert_eq!(world.rest("typo", 1)["reason"], "verify");
    let used = world.tokens_in_session_files(1);
    world.ok(&["resume", "typo", "--verify", "true"]);
    assert_eq!(world.rest("typo", 0)["standing"], "verified");
    assert_eq!(world.tokens_in_session_files(1), used);
}

#[test]
fn a_task_whose_parents_conflicted_starts_once_both_have_landed() {
    let world = World::new();
    world.start("one", "write README.md one", &[]);
    world.start("two", "write README.md two\nsettle\nwrite README.md both", &[]);
    world.start("child", "bash cp README.md copy.txt", &["--after", "one,two"]);
    assert_eq!(world.rest("child", 1)["reason"], "worktree");
    world.ok(&["merge", "one", "--message", "Land one"]);
    world.refused(&["merge", "two", "--resolve"]);
    world.rest("two", 0);
    world.ok(&["merge", "two"]);
    world.ok(&["retry", "child"]);
    world.rest("child", 0);
    world.ok(&["merge", "child"]);
    assert_eq!(world.git(&["show", "main:copy.txt"]), "both");
}

#[test]
fn a_task_gets_its_parents_work_without_what_their_setup_changed() {
    let world = World::new();
    world.configure("setup = \"echo $WORKTEND_TASK >owner.txt; echo pinned >>README.md\"");
    ["left", "right"].into_iter().for_each(|name| world.start(name, &format!("write {name}.txt {name}"), &[]));
    world.start("child", "bash cat left.txt right.txt owner.txt README.md >seen.txt", &["--after", "left,right"]);
    world.rest("child", 0);
    world.ok(&["merge", "--all"]);
    assert_eq!(world.git(&["show", "main:seen.txt"]), "leftrightchild\n# Shop\npinned");
    assert_eq!(world.git(&["ls-files"]), "README.md\nleft.txt\nright.txt\nseen.txt");
}

#[test]
fn a_conflict_with_what_setup_changed_is_named_as_that_to_the_user_and_the_agent() {
    let world = World::new();
    world.configure("setup = \"echo pinned >>README.md\"");
    world.start("beside", "bash echo mine >>README.md", &[]);
    world.rest("beside", 0);
    assert!(world.refused(&["merge", "beside", "--resolve"]).contains("`setup` changed README.md too"));
    world.rest("beside", 0);
    assert!(world.ok(&["output", "beside"]).contains("Leave out what it wrote"));
}

#[test]
fn a_follow_up_after_a_merge_lands_under_its_own_words() {
    let world = World::new();
    for (args, message) in [(&["run", "--name", "job"][..], "Add a"), (&["say", "job"], "Mend a")] {
        world.ok(&[args, &[&format!("{message}\n#script\nwrite a.txt {message}")]].concat());
        world.rest("job", 0);
        world.ok(&["merge", "job"]);
        assert_eq!(world.git(&["log", "-1", "--format=%s"]), message);
    }
}

#[test]
fn what_cannot_be_done_to_a_held_task_names_the_way_on_and_several_are_cancelled_at_once() {
    let world = World::new();
    for name in ["one", "two"] {
        world.start(name, "die always", &[]);
        world.rest(name, 3);
    }
    assert!(world.refused(&["merge", "one"]).contains("worktend resume one"));
    assert!(world.ok(&["say", "one", "Go on"]).contains("worktend resume one"));
    assert_eq!(world.ok(&["cancel", "one", "two"]).matches("Cancelled").count(), 2);
}
