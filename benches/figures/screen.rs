//! The screen, through a pseudo-terminal: what a person waits for, and what it costs while they do not look.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::commands::{HISTORY, with_history};
use crate::measure::{Target, cpu_percent, figure, median_of, memory, ms, percentile};
use crate::repository::{BIG, SMALL, now_ns, touched, with_files};
use crate::support::World;
use crate::terminal::Terminal;

/// Longer than the repaint limit, so that each event is outside a burst.
const APART: Duration = Duration::from_millis(330);
const WINDOW: Duration = Duration::from_secs(10);
const QUIET_TASKS: usize = 20;

pub fn open(world: &World) -> Terminal {
    Terminal::spawn(world.command(&[]), 200, 60)
}

/// From starting the process to a whole frame that shows `text`.
fn first_frame(world: &World, text: &str) -> f64 {
    median_of(9, |_| {
        let started = Instant::now();
        let mut terminal = open(world);
        terminal.see(text);
        ms(started.elapsed())
    })
}

/// Reads frames for a while, as a terminal would.
pub fn watch_for(terminal: &mut Terminal, span: Duration) {
    let started = Instant::now();
    terminal.until("the time to pass", |_| started.elapsed() >= span);
}

/// Keepers, supervisors and screens, but not the agents.
fn ours(world: &World) -> Vec<i32> {
    world.processes().into_iter().filter(|(_, line)| !line.contains("scripted-pi")).map(|(pid, _)| pid).collect()
}

pub fn latency() {
    let (world, events) = (World::new(), 30);
    let mark = |event: usize| world.root.join(format!("mark-{event}"));
    let step =
        |event| format!("sleep {}\ntouch {}\ntext \"event{event}.\\n\"\n", APART.as_millis(), json!(mark(event)));
    let gate = world.root.join("gate");
    let steps: String = (0..events).map(step).collect();
    world.start("timed", &format!("until {}\n{steps}pace 1\nstream 100000", json!(gate)), &[]);
    let mut terminal = open(&world);
    terminal.see("timed");
    terminal.send("2");
    terminal.see("#end");
    std::fs::write(gate, "").unwrap();
    let delay = |event| {
        terminal.see(&format!("│ event{event}."));
        (now_ns() - touched(&mark(event))) as f64 / 1e6
    };
    let delays: Vec<f64> = (0..events).map(delay).collect();
    figure("Agent's event to screen, median", percentile(delays.clone(), 50), "ms", Target::AtMost(25.0));
    figure("… worst", percentile(delays, 100), "ms", Target::AtMost(100.0));

    let before = terminal.frames();
    watch_for(&mut terminal, WINDOW);
    let rate = (terminal.frames() - before) as f64 / WINDOW.as_secs_f64();
    figure("Repaints in a burst", rate, "per s", Target::AtMost(10.0));

    in_a_burst(&World::new());

    let history = with_history(HISTORY);
    let newest = format!("earlier-task-{}", HISTORY - 1);
    figure(&format!("First frame, {HISTORY} ended tasks"), first_frame(&history, &newest), "ms", Target::AtMost(30.0));
    let mut terminal = open(&history);
    terminal.see(&HISTORY.to_string());
    figure("… the screen's peak memory", memory(terminal.pid(), "status", "VmHWM"), "MiB", Target::AtMost(14.0));
}

/// A tool starts after each stretch of 100 deltas a second.
fn in_a_burst(world: &World) {
    let events = 30;
    let (mark, seen) =
        (|event| world.root.join(format!("mark-{event}")), |event| world.root.join(format!("seen-{event}")));
    let step = |event: usize| {
        let (mark, seen) = (json!(mark(event)), seen(event));
        let tool = format!("until test -e '{}'; do sleep 0.01; done", seen.display());
        format!("pace 10\nstream {}\npace 0\ntouch {mark}\nbash {tool}\n", 30 + event)
    };
    world.start("timed", &format!("until {}\n{}", json!(seen(events)), (0..events).map(step).collect::<String>()), &[]);
    let mut terminal = open(world);
    terminal.see_row(&["› timed", "Waiting provider"]);
    std::fs::write(seen(events), "").unwrap();
    let delay = |event| {
        terminal.see_row(&["› timed", "Generating"]);
        terminal.see_row(&["› timed", " Tool "]);
        let delay = (now_ns() - touched(&mark(event))) as f64 / 1e6;
        std::fs::write(seen(event), "").unwrap();
        delay
    };
    let delays: Vec<f64> = (0..events).map(delay).collect();
    figure("Event to screen in a burst, median", percentile(delays.clone(), 50), "ms", Target::AtMost(100.0));
    figure("… worst", percentile(delays, 100), "ms", Target::AtMost(100.0));
}

pub fn idle() {
    for (files, memory_target) in [(SMALL, 3.0), (BIG, 8.0)] {
        let world = with_files(files);
        world.configure("max_parallel = 99\n[watchdog]\nmeaningful_silence_secs = 3600");
        for task in 0..QUIET_TASKS {
            let name = format!("quiet-{task}");
            world.start(&name, "hang always", &[]);
            world.until(&name, |task| task["observed"]["health"] == "watching");
        }
        let newest = format!("quiet-{}", QUIET_TASKS - 1);
        let label = format!("{QUIET_TASKS} quiet tasks, {files} files");
        figure(&format!("First frame, {label}"), first_frame(&world, &newest), "ms", Target::AtMost(30.0));

        let mut terminal = open(&world);
        terminal.see(&newest);
        watch_for(&mut terminal, Duration::from_secs(2));
        let percent = cpu_percent(&ours(&world), || watch_for(&mut terminal, WINDOW));
        figure("… idle CPU of all our processes", percent, "%", Target::AtMost(0.3));
        let tasks = [world.pids("worktend keeper"), world.pids("worktend supervisor")].concat();
        let pss: f64 = tasks.iter().map(|pid| memory(*pid, "smaps_rollup", "Pss")).sum();
        figure("… memory per task (PSS)", pss / QUIET_TASKS as f64, "MiB", Target::AtMost(memory_target));

        let folder = world.worktree(&newest).join("src/0/0");
        let delay = median_of(15, |file| {
            watch_for(&mut terminal, APART);
            let started = Instant::now();
            std::fs::write(folder.join(format!("f{file}.rs")), "changed").unwrap();
            terminal.see(&format!("src/0/0/f{file}.rs"));
            ms(started.elapsed())
        });
        figure("… file change to screen", delay, "ms", Target::AtMost(150.0));
    }
}

pub fn load() {
    let (world, agents) = (World::new(), 100);
    world.configure("max_parallel = 101");
    let gate = world.root.join("gate");
    for task in 0..agents {
        world.start(&format!("busy-{task:02}"), &format!("until {}\npace 10\nstream 100000", json!(gate)), &[]);
    }
    std::fs::write(gate, "").unwrap();
    (0..agents).for_each(|task| drop(world.until_phase(&format!("busy-{task:02}"), "Generating")));
    let mut terminal = open(&world);
    terminal.see("› busy-99");
    let percent = cpu_percent(&ours(&world), || watch_for(&mut terminal, WINDOW));
    figure("Our CPU, 100 agents at 100 deltas/s each", percent, "%", Target::AtMost(30.0));
    let press = |round: usize| {
        let (key, selected) = if round.is_multiple_of(2) { ("j", "› busy-98") } else { ("k", "› busy-99") };
        // About the pace of a held key.
        std::thread::sleep(Duration::from_millis(33));
        let started = Instant::now();
        terminal.send(key);
        terminal.see(selected);
        ms(started.elapsed())
    };
    figure(
        "… key to paint, 99th percentile",
        percentile((0..300).map(press).collect(), 99),
        "ms",
        Target::AtMost(20.0),
    );
    drop(terminal);
    in_a_burst(&world);
}
