//! Clocks, counters and the table of figures.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    /// A figure for comparison, such as a peer's.
    None,
}

/// Prints one row of the table.
pub fn figure(work: &str, measured: f64, unit: &str, target: Target) {
    let (goal, met) = match target {
        Target::AtMost(most) => (format!("≤ {} {unit}", round(most)), Some(measured <= most)),
        Target::AtLeast(least) => (format!("≥ {} {unit}", round(least)), Some(measured >= least)),
        Target::None => (String::new(), None),
    };
    let verdict = met.map_or("", |met| if met { "met" } else { "MISSED" });
    println!("| {work} | {} {unit} | {goal} | {verdict} |", round(measured));
}

/// Prints the milliseconds for a usual input and for ten times that. Time may grow no faster than the input.
pub fn pair(work: &str, usual: f64, tenfold: f64) {
    let verdict = if tenfold <= 10.0 * usual { "met" } else { "MISSED" };
    println!("| {work} | {} ms, {} ms | ≤ 10 times | {verdict} |", round(usual), round(tenfold));
}

fn round(value: f64) -> String {
    let decimals = if value.fract() == 0.0 || value >= 100.0 {
        0
    } else if value >= 1.0 {
        1
    } else {
        2
    };
    format!("{value:.decimals$}")
}

pub fn ms(span: Duration) -> f64 {
    span.as_secs_f64() * 1000.0
}

pub fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent / 100).min(samples.len() - 1)]
}

pub fn median_of(runs: usize, sample: impl FnMut(usize) -> f64) -> f64 {
    percentile((0..runs).map(sample).collect(), 50)
}

/// The wall time in milliseconds of a command that must succeed.
pub fn time(command: &mut Command) -> f64 {
    let started = Instant::now();
    let status = command.stdout(Stdio::null()).status().unwrap();
    assert!(status.success(), "{command:?}: {status}");
    ms(started.elapsed())
}

/// The CPU time of these live processes, all their threads included.
pub fn cpu(pids: &[i32]) -> Duration {
    let of = |pid: &i32| {
        let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
        // SAFETY: both pointers are to live values.
        let read =
            unsafe { libc::clock_getcpuclockid(*pid, &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0 };
        assert!(read, "process {pid} is gone");
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    };
    pids.iter().map(of).sum()
}

/// The percentage of one core that the processes use while `during` runs.
pub fn cpu_percent(pids: &[i32], during: impl FnOnce()) -> f64 {
    let (started, before) = (Instant::now(), cpu(pids));
    during();
    100.0 * (cpu(pids) - before).as_secs_f64() / started.elapsed().as_secs_f64()
}

/// A field in MiB from a file such as `status` (`VmHWM`) or `smaps_rollup` (`Pss`).
pub fn memory(pid: i32, file: &str, field: &str) -> f64 {
    let content = std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    let value = content.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap();
    value.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}
