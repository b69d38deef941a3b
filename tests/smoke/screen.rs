//! Reads the screen by its labels, so that no check depends on where a field is drawn.

use crate::support::World;
use crate::terminal::Terminal;

/// Marks content that live status must never show.
pub const CANARY: &str = "CANARY";
/// Tall enough for all of Detail.
pub const WIDE: (u16, u16) = (220, 100);
const BORDERS: [char; 2] = ['│', '┃'];

pub struct Screen {
    pub terminal: Terminal,
}

impl Screen {
    pub fn open(world: &World) -> Self {
        let mut screen = Self { terminal: Terminal::spawn(world.command(&[]), WIDE.0, WIDE.1) };
        screen.resize(WIDE);
        screen
    }

    pub fn resize(&mut self, (columns, rows): (u16, u16)) {
        self.terminal.resize(columns, rows);
        self.until("the screen at its size", |text| {
            let fills = |row: &str| row.chars().count() == usize::from(columns) && row.ends_with('╮');
            status_bar(text).contains("? help") && text.lines().any(fills)
        });
    }

    /// Waits for a frame. Each one on the way is searched for a canary.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut reached: impl FnMut(&str) -> bool) -> String {
        self.terminal.until(what, |text| {
            assert!(!text.contains(CANARY), "content leaked:\n{text}");
            reached(text)
        })
    }

    /// Waits for one frame in which each labelled field holds its phrase.
    #[track_caller]
    pub fn shows(&mut self, fields: &[(&str, &str)]) -> String {
        self.until(&format!("{fields:?}"), |text| fields.iter().all(|(label, phrase)| holds(text, label, phrase)))
    }

    #[track_caller]
    pub fn quit(mut self) {
        self.terminal.send("q");
        assert_eq!(self.terminal.exit_code(), Some(0));
        assert!(self.terminal.is_restored());
        assert_eq!(self.terminal.times_written(CANARY), 0);
    }
}

/// The value beside the first such label, with the rows that it wraps onto. Empty if the label is not on screen.
pub fn field(text: &str, label: &str) -> String {
    let mut rows = text.lines().filter_map(|row| row.trim_end().strip_suffix(BORDERS)?.rsplit(BORDERS).next());
    let Some(first) = rows.find_map(|row| row.strip_prefix(&format!(" {label}  "))) else { return String::new() };
    let wrapped = rows.take_while(|row| row.starts_with("   ") && !row.trim().is_empty());
    [first].into_iter().chain(wrapped).map(str::trim).collect::<Vec<_>>().join(" · ")
}

/// Whether the field holds these whole words, so that `output 2` is not found in `output 20`.
pub fn holds(text: &str, label: &str, phrase: &str) -> bool {
    format!(" {} ", field(text, label)).contains(&format!(" {phrase} "))
}

/// The number that follows `before` in the field.
pub fn number(text: &str, label: &str, before: &str) -> Option<f64> {
    let value = field(text, label);
    value.split_once(before)?.1.split(|c: char| !c.is_ascii_digit() && c != '.').next()?.parse().ok()
}

pub fn status_bar(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or_default().trim_end()
}
