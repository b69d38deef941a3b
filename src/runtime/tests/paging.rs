//! The feed on a real store: long lists and long Output are read a page at a time.

use super::*;
use crate::agents::AnswerPart;
use crate::evidence::{Policy, TaskSpec};
use crate::home::Home;
use crate::store::Store;
use crate::subscriptions::Feed;

struct Stored {
    store: Store,
    _folder: tempfile::TempDir,
}

impl Stored {
    fn with_tasks(count: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Home::at(folder.path().to_owned())).unwrap();
        for index in 0..count {
            let repo = if index % 50 == 49 { "/other" } else { "/shop" }.into();
            let spec = TaskSpec { name: SafeText::new(&format!("task-{index}")), repo, ..TaskSpec::default() };
            store.create(|_| Ok((spec, Policy::default())), |_| Ok(())).unwrap();
        }
        Self { store, _folder: folder }
    }

    fn open(&self) -> Bench<Feed> {
        Bench::on(Feed::new(&self.store.home, Some("/shop".as_ref())), MEDIUM, START)
    }

    fn put(&self, parts: impl IntoIterator<Item = AnswerPart>) {
        let mut pieces = parts.into_iter().map(Piece::Answer);
        self.store.change(TaskId(1), |change| pieces.try_for_each(|piece| change.put_output(&piece))).unwrap();
    }
}

/// Pieces that break in the middle of a line, of 60 bytes a line.
fn numbered(lines: std::ops::Range<usize>) -> Vec<AnswerPart> {
    let text: String = lines.map(|number| format!("line {number:<54}\n")).collect();
    text.as_bytes().chunks(1001).map(|piece| AnswerPart::Text(String::from_utf8_lossy(piece).into())).collect()
}

fn line_numbers(bench: &Bench<Feed>) -> Vec<usize> {
    let rows = bench
        .model()
        .shown
        .as_ref()
        .unwrap()
        .output
        .visible(crate::view::layout::layout(bench.model()).pane.body.height);
    rows.filter_map(|(row, _)| row.strip_prefix("line ")?.trim().parse().ok()).collect()
}

#[test]
fn the_first_frame_needs_one_page_and_the_rest_follows() {
    let stored = Stored::with_tasks(350);
    let mut bench = stored.open();
    assert_eq!(bench.model().list.total(), 300);
    bench.pass_ms(200);
    assert_eq!(bench.model().list.total(), 343);
    bench.keys("GA");
    bench.pass_ms(200);
    assert_eq!(bench.model().list.total(), 350);
    bench.find("› task-0 ");
}

#[test]
fn long_output_is_scrolled_through_without_a_gap_in_a_bounded_window() {
    const LINES: usize = 20_000;
    let stored = Stored::with_tasks(1);
    stored.put(numbered(0..LINES));
    let mut bench = stored.open();
    bench.resize(Size { width: 80, height: 200 });
    bench.keys("2\tz");
    assert_eq!(line_numbers(&bench).last(), Some(&(LINES - 1)));
    for (key, end) in [("\x15", 0), ("\x04", LINES - 1)] {
        let mut seen = line_numbers(&bench);
        while !seen.contains(&end) {
            bench.keys(key);
            let now = line_numbers(&bench);
            assert!(now != seen && now.iter().any(|number| seen.contains(number)), "{seen:?} then {now:?}");
            assert!(now.windows(2).all(|pair| pair[0] + 1 == pair[1]), "{now:?}");
            assert!(bench.model().shown.as_ref().unwrap().output.row_count() < LINES / 2);
            seen = now;
        }
    }
    bench.keys("g");
    assert_eq!(line_numbers(&bench)[0], 0);
}

#[test]
fn output_follows_the_tail_until_it_is_scrolled_and_drops_withdrawn_text() {
    let stored = Stored::with_tasks(1);
    let mut bench = stored.open();
    bench.keys("2\t");
    let arrive = |bench: &mut Bench<Feed>, parts: Vec<AnswerPart>| {
        stored.put(parts);
        bench.engine.pace.bell_rang();
        bench.pass_ms(200);
        line_numbers(bench)
    };
    assert_eq!(arrive(&mut bench, numbered(0..5000)).last(), Some(&4999));
    bench.keys("\x15");
    let scrolled = arrive(&mut bench, vec![AnswerPart::End]);
    assert_eq!(arrive(&mut bench, numbered(5000..5100)), scrolled);
    assert_eq!(arrive(&mut bench, vec![AnswerPart::Discard]), scrolled);
    bench.keys("G");
    assert_eq!(line_numbers(&bench).last(), Some(&4999));
    assert_eq!(arrive(&mut bench, numbered(7000..7001)).last(), Some(&7000));
}

#[test]
fn one_damaged_task_leaves_the_others_usable() {
    let stored = Stored::with_tasks(2);
    let db = rusqlite::Connection::open(stored.store.home.store()).unwrap();
    db.execute("UPDATE projections SET projection = '{' WHERE task = 2", []).unwrap();
    let mut bench = stored.open();
    bench.find("is damaged");
    bench.keys("j");
    bench.find("It waits for a free slot");
}
