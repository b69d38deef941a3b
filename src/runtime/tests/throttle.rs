use iocraft::{Canvas, Color};

use super::scenes::{in_phase, many, sample};
use super::*;
use crate::agents::AnswerPart;
use crate::evidence::{AgentEvent, Ending, LifecycleEvent, ToolClass};
use crate::model::{Theme, cells};
use crate::progress::Phase;
use crate::progress::fixture::{changed, receipt, tool};
use crate::view::layout::{Arrangement, layout};

const BUSY: i64 = 41;
const LABELS: [&str; 8] = [
    "Phase",
    "Tokens",
    "Pi progress",
    "receipt-proven",
    "Worktree activity",
    "observed/unproven",
    "Tool/Test",
    "Watchdog/Resume",
];

/// A task streams an event a millisecond, while the test plays the user.
struct Burst {
    bench: Bench,
    events: u64,
    frames: Vec<(u64, bool)>,
}

impl Burst {
    /// Asserts that the data moves nothing that the user has placed.
    fn stream_ms(&mut self, ms: u64) {
        let placed = |model: &Model| {
            let (shown, list) = (model.shown.as_ref().unwrap(), &model.list);
            let scrolled_to = (!shown.output.follows()).then(|| shown.output.top_row(0));
            (layout(model), list.selected(), list.top, shown.detail_top, scrolled_to, model.dialog.clone())
        };
        let before = placed(self.bench.model());
        for _ in 0..ms {
            self.events += 1;
            let count = self.events;
            self.bench.engine.source.output.push(Piece::Answer(AnswerPart::Text("語 word ".to_owned())));
            self.bench.change(BUSY, |task| match count % 10 {
                0 => task.then(changed(&format!("src/{}.rs", "深".repeat(count as usize % 37)), count as i64)),
                5 => task.then(receipt(&count.to_string(), 10, 1, 0.001)),
                _ => task.then(AgentEvent::Text { chars: 7 }).then(sample(1000 + count)),
            });
            self.pass_ms(1);
        }
        assert_eq!(placed(self.bench.model()), before);
    }

    fn pass_ms(&mut self, ms: u64) -> usize {
        let frames = self.bench.pass_ms(ms);
        for (at, frame) in &frames {
            assert_rows_fill_the_width(&frame.canvas);
            self.frames.push((*at, frame.live));
        }
        frames.len()
    }

    /// Asserts that the input is painted within 16 ms, whatever the stream does.
    fn user(&mut self, act: impl FnOnce(&mut Bench)) {
        let (before, frames) = (self.bench.model().clone(), self.frames.len());
        act(&mut self.bench);
        assert!(*self.bench.model() != before && self.bench.commands().is_empty());
        self.stream_ms(16);
        assert!(self.frames.len() > frames);
        self.stream_ms(184);
    }

    fn keys(&mut self, keys: &str) {
        self.user(|bench| assert_eq!(bench.keys(keys), []));
    }
}

#[test]
fn live_progress_layout_and_throttle_are_stable() {
    let mut tasks = many(40);
    tasks.push(in_phase(BUSY, "流れる-🌊", Phase::Generating));
    let mut burst = Burst { bench: Bench::new(tasks, WIDE), events: 0, frames: Vec::new() };
    burst.stream_ms(500);

    for keys in ["jjj", "G", "g", "\tjj", "2", "kkk", "1"] {
        burst.keys(keys);
    }
    assert_eq!(burst.bench.model().list.selected(), Some(TaskId(BUSY)));
    assert_eq!(burst.bench.model().shown.as_ref().unwrap().detail_top, 2);
    help_owns_all_input(&mut burst);

    let mut seen = Vec::new();
    for size in [MEDIUM, NARROW, MEDIUM, WIDE, NARROW] {
        burst.user(|bench| bench.resize(size));
        let (model, text) = (burst.bench.model(), burst.bench.text());
        let arrangement = if size == WIDE { Arrangement::SideBySide } else { Arrangement::Stacked };
        assert_eq!(layout(model).arrangement, arrangement);
        let collapse = (layout(model), LABELS.map(|label| text.lines().position(|row| row.contains(label))));
        assert!(seen.iter().all(|(other, earlier)| *other != size || *earlier == collapse), "{text}");
        seen.push((size, collapse));
        assert!(LABELS.iter().all(|label| text.contains(label)), "{text}");
        assert!(!text.lines().last().unwrap().contains(|c: char| c.is_ascii_digit()), "telemetry in the bar: {text}");
        assert_legible(model);
    }

    // A change of phase in the thick of the burst is in the next frame.
    burst.user(|bench| bench.resize(WIDE));
    burst.bench.change(BUSY, |task| task.then(tool("t", "bash", ToolClass::Test)));
    burst.pass_ms(100);
    let newest = burst.bench.engine.source.timelines[BUSY as usize - 1].task.clone();
    assert_eq!(burst.bench.model().shown.as_ref().unwrap().task, newest);
    assert_eq!(burst.bench.find("Testing 0s").y, 1);
    burst.bench.find(&format!("receipt-proven seq={} tool-started", newest.seq));
    burst.bench.find(&format!("observed/unproven seq={} ", newest.observation.newest.unwrap().seq));
    assert_eq!(newest.run.usage.receipts, 1 + (burst.events + 5) / 10);

    let live: Vec<u64> = burst.frames.iter().filter(|(_, live)| *live).map(|(at, _)| *at).collect();
    assert!(burst.events > 3000);
    assert!(live.windows(2).all(|pair| pair[1] - pair[0] == 100), "{live:?}");

    burst.pass_ms(1000);
    assert_eq!(burst.pass_ms(10_000), 10, "only ages change");
}

fn help_owns_all_input(burst: &mut Burst) {
    let before = burst.bench.model().clone();
    burst.keys("?");
    burst.keys("jjjc2nA/z");
    burst.user(|bench| drop(bench.mouse(MouseEventKind::ScrollDown, Point { x: 2, y: 5 })));
    assert_eq!(burst.bench.model().dialog.as_ref().unwrap().top, 6);
    // A task's row lies under this click.
    burst.user(|bench| assert_eq!(bench.click(Point { x: 4, y: 6 }), []));
    let (after, shown) = (burst.bench.model(), |model: &Model| model.shown.clone().unwrap());
    assert!(shown(after).task.seq > shown(&before).task.seq);
    assert_eq!((after.list.selected(), shown(after).detail_top), (before.list.selected(), shown(&before).detail_top));
    assert_eq!(
        Model { now: before.now, shown: before.shown.clone(), list: before.list.clone(), ..after.clone() },
        before
    );
}

#[test]
fn nothing_is_painted_when_nothing_changes() {
    let mut empty = Bench::new(Vec::new(), WIDE);
    assert_eq!(empty.pass_ms(1000).len(), 1);
    empty.engine.pace.bell_rang();
    assert_eq!(empty.pass_ms(1000).len(), 0);
    assert_eq!(empty.engine.wait(empty.now), None);

    let mut ended = Bench::new(vec![in_phase(1, "a", Phase::Testing)], WIDE);
    ended.change(1, |task| task.then(LifecycleEvent::Ended(Ending::Cancelled)));
    ended.pass_ms(61_000);
    assert_eq!(ended.pass_ms(600_000).len(), 10, "ages are in minutes now");
}

#[test]
fn an_event_outside_a_burst_is_painted_at_once() {
    let mut bench = Bench::new(vec![in_phase(1, "a", Phase::Thinking)], WIDE);
    bench.pass_ms(1500);
    bench.change(1, |task| task.then(AgentEvent::Text { chars: 1 }));
    assert_eq!(bench.pass_ms(0).len(), 1);
    bench.find("Generating");
}

#[test]
fn every_phase_is_legible_in_every_theme() {
    assert_legible(Bench::new(many(17), WIDE).model());
}

/// Wide characters and emoji must leave the right border where it is.
fn assert_rows_fill_the_width(canvas: &Canvas) {
    for row in canvas.to_string().lines().take(canvas.height() - 1) {
        assert_eq!(cells(row), canvas.width(), "{row}");
        assert!(row.ends_with(['│', '┃', '╮', '╯']), "{row}");
    }
}

/// The words are the same without colour, and each colour has the contrast that its theme promises.
fn assert_legible(model: &Model) {
    let themed = |theme| view(&Model { setup: Setup { theme, ..model.setup.clone() }, ..model.clone() });
    let (black, charcoal, white) = (16, 234, 231);
    for (theme, papers, least) in [
        (Theme::Dark, &[black, charcoal][..], 4.5),
        (Theme::Light, &[white], 4.5),
        (Theme::Either, &[black, charcoal, white], 3.5),
        (Theme::Colourless, &[], f64::INFINITY),
    ] {
        let canvas = themed(theme);
        assert_eq!(canvas.to_string(), themed(Theme::Colourless).to_string());
        for cell in (0..canvas.height()).flat_map(|y| (0..canvas.width()).map(move |x| (x, y))) {
            let cell = canvas.cell(cell.0, cell.1).unwrap();
            let Some(Color::AnsiValue(ink)) = cell.text_style().and_then(|style| style.color) else { continue };
            assert_ne!(theme, Theme::Colourless);
            for paper in papers {
                let paper = if let Some(Color::AnsiValue(own)) = cell.background_color { own } else { *paper };
                let [ink_light, paper_light] = [ink, paper].map(|index| luminance(index) + 0.05);
                let contrast = (ink_light / paper_light).max(paper_light / ink_light);
                assert!(contrast >= least, "{theme:?}: {ink} on {paper} has {contrast}");
            }
        }
    }
}

/// As WCAG defines it, of a colour in the xterm palette.
fn luminance(index: u8) -> f64 {
    let step = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let channels = match index - 16 {
        grey @ 216.. => [8 + 10 * (grey - 216); 3],
        cube => [cube / 36, cube / 6 % 6, cube % 6].map(step),
    };
    let linear = |value: f64| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    channels
        .into_iter()
        .zip([0.2126, 0.7152, 0.0722])
        .map(|(value, weight)| weight * linear(f64::from(value) / 255.0))
        .sum()
}
