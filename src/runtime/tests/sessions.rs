use super::scenes::many;
use super::snapshots::at_three_widths;
use super::*;
use crate::evidence::{Known, Money, Tokens};
use crate::model::{Job, Purpose};
use crate::progress::Phase;
use crate::sessions::{Presence, Sum, Turn, Watched};

fn watched(id: &str, presence: Presence) -> Watched {
    let (tokens, cost) = (Known::Is(Tokens { input: 1500, ..Tokens::default() }), Known::Is(Money::from_usd(0.25)));
    Watched {
        id: SafeText::new(id),
        agent: SafeText::new("claude"),
        agent_title: SafeText::new("Claude Code"),
        folder: SafeText::new("/src/店🏬"),
        repo: Known::Unknown,
        model: Known::Unknown,
        presence: Known::Is(presence),
        pid: Known::Unknown,
        phase: Phase::Unknown,
        turn: Known::Is(Turn::Unfinished),
        tool: None,
        last_activity: Known::Is(START),
        usage: Sum { tokens, cost, cost_partial: true, possibly_unattributed: false },
        skipped_lines: 0,
    }
}

fn with_sessions(tasks: usize) -> Bench {
    let mut bench = Bench::new(many(tasks), WIDE);
    bench.send(Msg::SessionsListed(vec![watched("aaaa1111", Presence::Live), watched("bbbb2222", Presence::Died)]));
    bench
}

#[test]
fn sessions_are_listed_apart() {
    at_three_widths("sessions_without_tasks", &mut with_sessions(0));
    let mut bench = with_sessions(40);
    bench.keys("wj");
    at_three_widths("sessions_below_tasks", &mut bench);
}

#[test]
fn moving_passes_over_the_heading_and_the_selection_follows_its_session() {
    let mut bench = with_sessions(2);
    let mut after = |keys| {
        bench.keys(keys);
        bench.model().list.position().unwrap()
    };
    assert_eq!(["jj", "k", "G", "w", "w", "/died\r", "g"].map(&mut after), [3, 1, 4, 0, 3, 2, 2]);
    bench.keys("\x1b");
    bench.send(Msg::SessionsListed(vec![watched("bbbb2222", Presence::Ended)]));
    assert_eq!(bench.model().list.selected_session().unwrap().id.as_str(), "bbbb2222");
}

#[test]
fn a_session_takes_no_command_but_to_be_taken_up_after_its_end() {
    let mut bench = with_sessions(1);
    for keys in ["wa", "s", "c", "r", "R", "m", "D", "t"] {
        assert_eq!((bench.keys(keys), &bench.model().dialog), (Vec::new(), &None));
    }
    let take_up = Job::TakeUp { session: SafeText::new("bbbb2222"), prompt: "go on".to_owned(), include_dirty: true };
    assert_eq!(bench.keys("jsgo on\r"), [Command::Run(Purpose::TakeUp, take_up)]);
}
