//! The screen on live sessions that were started by hand, beside abtop on the same files.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::measure::{Target, figure, median_of, memory, ms, percentile};
use crate::repository::{BIG, SMALL, with_files};
use crate::screen::watch_for;
use crate::session_files::{Claude, StandIn};
use crate::support::World;
use crate::terminal::Terminal;
use crate::usage::{HISTORY_BYTES, fill, peer, session_id};

const SESSIONS: usize = 20;
const EVENTS: usize = 15;
const WINDOW: Duration = Duration::from_secs(20);

struct Viewer<'a> {
    name: &'static str,
    command: &'a dyn Fn() -> Command,
    /// What the screen holds once it lists a session.
    listed: &'static str,
    /// What it holds once it has seen the call with this number.
    call: fn(usize) -> String,
    is_ours: bool,
}

impl Viewer<'_> {
    fn figure(&self, work: &str, measured: f64, unit: &str, most: f64) {
        figure(
            &format!("… {}: {work}", self.name),
            measured,
            unit,
            if self.is_ours { Target::AtMost(most) } else { Target::None },
        );
    }

    fn open(&self) -> Terminal {
        let mut terminal = Terminal::spawn((self.command)(), 200, 60);
        terminal.see(self.listed);
        terminal
    }

    fn time_to_open(&self) -> f64 {
        let started = Instant::now();
        let _terminal = self.open();
        ms(started.elapsed())
    }
}

/// The viewer and its children, and the CPU time in milliseconds of them and of the children that have ended.
fn family(world: &World, viewer: i32) -> (Vec<i32>, f64) {
    let fields = |pid: i32| {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        stat.rsplit(") ").next().unwrap().split(' ').map(|field| field.parse().unwrap_or(0)).collect::<Vec<i64>>()
    };
    let pids = [vec![viewer], world.pids("worktend indexer")].concat();
    let of_ended_children: i64 = fields(viewer)[13..15].iter().sum();
    let used = ms(crate::measure::cpu(&pids)) + 10.0 * of_ended_children as f64;
    (pids, used)
}

fn delays(viewer: &Viewer, terminal: &mut Terminal, claude: &Claude) -> Vec<f64> {
    let delay = |event: usize| {
        // Uneven, so that a viewer that polls is not always met at the same point.
        watch_for(terminal, Duration::from_millis(330 + event as u64 * 137));
        let id = format!("{}_{event}", viewer.name);
        let call = match event % 2 {
            0 => claude.call(&id, "Edit", json!({"file_path": format!("ev{event}.rs")})),
            _ => claude.call(&id, "Bash", json!({"command": format!("pytest ev{event}.rs")})),
        };
        let started = Instant::now();
        claude.write(&[call]);
        terminal.see(&(viewer.call)(event));
        let delay = ms(started.elapsed());
        claude.write(&[claude.result(&id, "ok")]);
        delay
    };
    (0..EVENTS).map(delay).collect()
}

pub fn run() {
    for (files, history) in [(SMALL, 0), (SMALL, HISTORY_BYTES), (BIG, 0)] {
        let mut world = with_files(files);
        // abtop runs `claude --print` to give each session a title.
        let stand_in = world.root.join("bin/claude");
        std::fs::create_dir(world.root.join("bin")).unwrap();
        std::fs::write(&stand_in, "#!/bin/sh\ncat >/dev/null\necho A title\n").unwrap();
        std::fs::set_permissions(&stand_in, std::fs::Permissions::from_mode(0o755)).unwrap();
        world.put_on_path(world.root.join("bin"));

        let live = |number| {
            let (mut claude, process) =
                (Claude::new(&world, &session_id(number)), StandIn::named(&world, "claude", &world.repo));
            fill(&mut claude, (history / SESSIONS).max(50_000));
            claude.write(&[claude.prompt("Go on")]).register(&world, &process, "busy");
            (claude, process)
        };
        let sessions: Vec<_> = (0..SESSIONS).map(live).collect();
        let label = format!("{SESSIONS} watched sessions, {files} files, {} MB of history", history / 1_000_000);

        let abtop = peer("abtop");
        let (ours, theirs) = (|| world.command(&[]), || world.program(abtop.as_ref().unwrap()));
        let phase = |event: usize| if event.is_multiple_of(2) { "Writing" } else { "Testing" }.to_owned();
        let worktend = Viewer { name: "Worktend", command: &ours, listed: "In a turn", call: phase, is_ours: true };
        let peer = Viewer {
            name: "abtop",
            command: &theirs,
            listed: "7943ae4f",
            call: |event| format!("ev{event}.rs"),
            is_ours: false,
        };

        figure(
            &format!("{label}: first frame ever, with no cache"),
            worktend.time_to_open(),
            "ms",
            Target::AtMost(30.0),
        );
        for viewer in [Some(worktend), abtop.as_ref().map(|_| peer)].into_iter().flatten() {
            viewer.figure("first frame", median_of(5, |_| viewer.time_to_open()), "ms", 30.0);
            let mut terminal = viewer.open();
            watch_for(&mut terminal, Duration::from_secs(5));
            let (_, before) = family(&world, terminal.pid());
            watch_for(&mut terminal, WINDOW);
            let (pids, after) = family(&world, terminal.pid());
            viewer.figure("idle CPU", 100.0 * (after - before) / ms(WINDOW), "%", 0.3);
            viewer.figure(
                "memory (PSS)",
                pids.iter().map(|pid| memory(*pid, "smaps_rollup", "Pss")).sum(),
                "MiB",
                14.0,
            );
            if (files, history) == (SMALL, 0) {
                let delays = delays(&viewer, &mut terminal, &sessions[SESSIONS - 1].0);
                viewer.figure("event to screen, median", percentile(delays.clone(), 50), "ms", 25.0);
                viewer.figure("event to screen, worst", percentile(delays, 100), "ms", 100.0);
            }
        }
    }
}
