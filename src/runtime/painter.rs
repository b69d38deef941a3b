//! Turns a frame into the bytes that differ from the last one.

use std::fmt::Write;

use iocraft::{Canvas, CanvasCell, CanvasTextStyle, Color, Weight};

use crate::model::cells;

const BEGIN_FRAME: &str = "\x1b[?2026h";
const END_FRAME: &str = "\x1b[0m\x1b[?2026l";
const CLEAR: &str = "\x1b[0m\x1b[2J";

#[derive(Default)]
pub struct Painter {
    last: Option<Canvas>,
}

impl Painter {
    /// After a resize or a suspension, nothing is known of what the terminal shows.
    pub fn forget(&mut self) {
        self.last = None;
    }

    /// One changed span per row, inside synchronized output. Empty when the picture is the same.
    pub fn paint(&mut self, frame: Canvas) -> String {
        let last = self.last.take().filter(|last| (last.width(), last.height()) == (frame.width(), frame.height()));
        let mut bytes = String::from(if last.is_some() { "" } else { CLEAR });
        let mut pen = None;
        for y in 0..frame.height() {
            let differs = |x: &usize| look(&frame, *x, y) != last.as_ref().map_or(BLANK, |last| look(last, *x, y));
            let Some(first) = (0..frame.width()).find(differs) else { continue };
            let end = (first..frame.width()).rfind(differs).unwrap_or(first);
            // The right half of a wide character that is gone must be blanked too.
            let end = end + last.as_ref().map_or(1, |last| cells(look(last, end, y).0));
            let starts_mid_character = first > 0 && cells(look(&frame, first - 1, y).0) > 1;
            let (mut x, mut column_is_sure) = (first - usize::from(starts_mid_character), false);
            while x < end.min(frame.width()) {
                let (text, style) = look(&frame, x, y);
                if !column_is_sure {
                    let _ = write!(bytes, "\x1b[{};{}H", y + 1, x + 1);
                }
                if pen.replace(style) != Some(style) {
                    style.write(&mut bytes);
                }
                bytes.push_str(text);
                let width = cells(text);
                // Terminals disagree on the width of emoji.
                column_is_sure = width == 1 && text.chars().nth(1).is_none();
                x += width;
            }
        }
        self.last = Some(frame);
        if bytes.is_empty() { bytes } else { [BEGIN_FRAME, &bytes, END_FRAME].concat() }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Pen {
    colour: Option<u8>,
    background: Option<u8>,
    bold: bool,
    underline: bool,
    invert: bool,
}

const BLANK: (&str, Pen) = (" ", Pen { colour: None, background: None, bold: false, underline: false, invert: false });

impl Pen {
    fn of(cell: &CanvasCell) -> Self {
        let index = |colour| if let Some(Color::AnsiValue(index)) = colour { Some(index) } else { None };
        let CanvasTextStyle { color, weight, underline, invert, .. } = cell.text_style().copied().unwrap_or_default();
        let (colour, background) = (index(color), index(cell.background_color));
        Self { colour, background, bold: weight == Weight::Bold, underline, invert }
    }

    /// The whole style, so that nothing of the one before lingers.
    fn write(self, bytes: &mut String) {
        bytes.push_str("\x1b[0");
        for (on, code) in [(self.bold, ";1"), (self.underline, ";4"), (self.invert, ";7")] {
            bytes.push_str(if on { code } else { "" });
        }
        for (index, code) in [(self.colour, 38), (self.background, 48)] {
            let _ = index.map(|index| write!(bytes, ";{code};5;{index}"));
        }
        bytes.push('m');
    }
}

fn look(canvas: &Canvas, x: usize, y: usize) -> (&str, Pen) {
    canvas.cell(x, y).map_or(BLANK, |cell| (cell.text().unwrap_or(" "), Pen::of(cell)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::model::{Size, Theme};
    use crate::view::elements::{lines, render};
    use crate::view::text::Line;

    const SIZE: Size = Size { width: 9, height: 2 };

    fn frame(rows: &[String]) -> Canvas {
        render(SIZE, Theme::Either, vec![lines(SIZE.into(), rows.iter().map(Line::plain).collect())])
    }

    #[test]
    fn only_the_changed_span_is_written() {
        let mut painter = Painter::default();
        painter.paint(frame(&["age 9s ok".into()]));
        assert_eq!(painter.paint(frame(&["age 9s ok".into()])), "");
        assert_eq!(painter.paint(frame(&["age 8s ok".into()])), format!("{BEGIN_FRAME}\x1b[1;5H\x1b[0m8{END_FRAME}"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_terminal_always_shows_the_newest_frame(
            frames in prop::collection::vec(prop::collection::vec("[ab 日本🙂]{0,9}", 2), 1..6),
        ) {
            let mut terminal = vt100::Parser::new(2.try_into().unwrap(), 9.try_into().unwrap(), 0);
            let mut painter = Painter::default();
            for rows in frames {
                terminal.process(painter.paint(frame(&rows)).as_bytes());
                let shown: Vec<_> = terminal.screen().rows(0, 9).map(|row| row.trim_end().to_owned()).collect();
                let wanted = frame(&rows).to_string();
                prop_assert_eq!(shown, wanted.lines().map(str::trim_end).collect::<Vec<_>>());
            }
        }
    }
}
