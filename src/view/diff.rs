//! The Diff tab. Only the visible rows are laid out, so its size does not matter.

use super::layout::Panel;
use super::pane::Content;
use super::text::{Line, Style, paragraphs};
use super::wording::counted;
use crate::model::{Action, DiffRow, Focus, MOST_COMPARED, Model, Rect, Shown, Tone, key_for};
use crate::review::{DiffLine, FileDiff, LineKind};

/// A line that would take more rows than this is cut.
const MOST_ROWS_A_LINE: usize = 24;
const CURSOR_COLUMNS: usize = 1;
const GUTTER_COLUMNS: usize = 8;

pub fn content(model: &Model, shown: &Shown, panel: Panel) -> Content {
    let (review, Rect { width, height, .. }) = (&shown.review, panel.body);
    let body = match &review.diff {
        None => vec![Line::new("Reading the change…", Tone::Muted)],
        Some(Err(problem)) => paragraphs(&problem.cause, Tone::Bad, width),
        Some(Ok(_)) if review.rows.is_empty() => vec![Line::new("Nothing differs from the base.", Tone::Muted)],
        Some(Ok(_)) => {
            (review.top..review.rows.len()).flat_map(|row| lines(model, shown, row, width)).take(height).collect()
        }
    };
    let remark = review.file_of(review.top).filter(|_| !matches!(review.rows[review.top], DiffRow::File(_)));
    let remark =
        remark.map_or(Line::default(), |file| Line::gap(1).then(Line::plain(file.path.as_str()).fit_end(width / 2)));
    let head = vec![totals(model, shown), outlook(model, shown)];
    Content { head, remark, body, top: review.top, total: review.rows.len() }
}

/// The row that is drawn on this line of the body.
pub fn row_at(model: &Model, body: Rect, line: usize) -> Option<usize> {
    let shown = model.shown.as_ref()?;
    let rows = shown.review.top..shown.review.rows.len();
    rows.flat_map(|row| std::iter::repeat_n(row, lines(model, shown, row, body.width).len())).nth(line)
}

/// The first top from which this row is wholly in view.
pub fn top_to_show(model: &Model, body: Rect, row: usize) -> usize {
    let Some(shown) = model.shown.as_ref().filter(|shown| !shown.review.rows.is_empty()) else { return 0 };
    let (row, mut used) = (row.min(shown.review.rows.len() - 1), 0);
    let fits = |row: &usize| {
        used += lines(model, shown, *row, body.width).len();
        used <= body.height
    };
    (0..=row).rev().take_while(fits).last().unwrap_or(row)
}

fn outlook(model: &Model, shown: &Shown) -> Line {
    let Some(outlook) = model.outlooks.of(shown.task.id) else {
        let uncompared = model.list.unmerged() > MOST_COMPARED;
        return Line::new(
            if uncompared { "Many tasks are unmerged; `worktend conflicts` compares them" } else { "" },
            Tone::Muted,
        );
    };
    let tone = match (outlook.has_conflicts(), outlook.overlaps.is_empty()) {
        (true, _) => Tone::Bad,
        (false, false) => Tone::Warn,
        (false, true) => Tone::Good,
    };
    Line::new(outlook.lines().iter().map(|line| line.as_str()).collect::<Vec<_>>().join(" · "), tone)
}

fn totals(model: &Model, shown: &Shown) -> Line {
    let files = shown.review.files();
    if shown.review.diff.is_none() {
        return Line::default();
    }
    let (added, removed) =
        files.iter().fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed));
    let line = Line::new(counted(files.len() as u64, "file"), Tone::Plain.bold()).then(counts(added, removed));
    match model.comments_on(shown.task.id).len() as u64 {
        0 => line,
        count => line
            .with(" · ", Tone::Muted)
            .with(format!("{} unsent; {} sends", counted(count, "comment"), key_for(Action::SendComments)), Tone::Warn),
    }
}

fn counts(added: u64, removed: u64) -> Line {
    Line::new(format!(" +{added}"), Tone::Good).with(format!(" -{removed}"), Tone::Bad)
}

fn lines(model: &Model, shown: &Shown, row: usize, width: usize) -> Vec<Line> {
    let (review, width) = (&shown.review, width.saturating_sub(CURSOR_COLUMNS));
    let rows = match (review.rows[row], review.file_of(row), review.line_of(row)) {
        (DiffRow::Listed(file), ..) => vec![heading(&review.files()[file as usize], Tone::Plain.into(), width)],
        (DiffRow::File(_), Some(file), _) => {
            vec![heading(file, Style { underline: true, ..Tone::Plain.bold() }, width)]
        }
        (DiffRow::Hunk(_, hunk), Some(file), _) => {
            vec![Line::new(file.hunks[hunk as usize].header.as_str(), Tone::Accent).fit(width)]
        }
        (_, Some(file), Some(line)) => {
            let comment = model.comment_on(shown.task.id, &file.path, line).map_or("", |comment| comment.text.trim());
            let comment = paragraphs(comment, Tone::Warn, width.saturating_sub(GUTTER_COLUMNS + 2));
            let margin = Line::gap(GUTTER_COLUMNS).with("» ", Tone::Warn.bold());
            let comment = comment.into_iter().take(MOST_ROWS_A_LINE).map(|row| margin.clone().then(row));
            changed_line(line, width).into_iter().chain(comment).collect()
        }
        _ => vec![Line::default()],
    };
    let has_cursor = row == review.cursor && model.focus == Focus::Pane;
    let mark = if has_cursor { Line::new("›", Tone::Plain.bold()).selected() } else { Line::gap(CURSOR_COLUMNS) };
    let lit = |row: Line| match has_cursor && review.line_of(review.cursor).is_some() {
        true => row.columns(0..GUTTER_COLUMNS - 2).selected().then(row.columns(GUTTER_COLUMNS - 2..usize::MAX)),
        false => row,
    };
    rows.into_iter().map(|row| mark.clone().then(lit(row))).collect()
}

fn heading(file: &FileDiff, style: Style, width: usize) -> Line {
    let path = file.old_path.as_ref().map_or(file.path.to_string(), |old| format!("{old} → {}", file.path));
    let counts = if file.added + file.removed > 0 { counts(file.added, file.removed) } else { Line::default() };
    let after = counts.with(file.note.as_ref().map_or(String::new(), |note| format!(" {note}")), Tone::Muted);
    let status = Line::new(file.status.as_str(), Tone::Muted).pad(9);
    let room = width.saturating_sub(status.cells() + after.cells()).max(width / 3);
    status.then(Line::new(path, style).fit_end(room)).then(after).fit(width)
}

/// The sign tells the kind of line, and reverse video the changed words, so neither needs colour.
fn changed_line(line: &DiffLine, width: usize) -> Vec<Line> {
    let tone = match line.kind {
        LineKind::Context => Tone::Plain,
        LineKind::Added => Tone::Good,
        LineKind::Removed => Tone::Bad,
    };
    let room = width.saturating_sub(GUTTER_COLUMNS).max(1);
    let (mut text, mut bytes_left) = (Line::default(), 4 * room * MOST_ROWS_A_LINE);
    for span in &line.spans {
        let part = &span.text.as_str()[..span.text.as_str().floor_char_boundary(bytes_left)];
        bytes_left -= part.len();
        text = text.with(part, if span.changed { tone.inverted() } else { tone.into() });
    }
    let mut rows = text.wrap(room);
    if rows.len() > MOST_ROWS_A_LINE {
        rows.truncate(MOST_ROWS_A_LINE - 1);
        rows.push(Line::new("… `worktend diff` shows the rest of this line", Tone::Muted));
    }
    let mut number = line.new.or(line.old).map(|number| number.to_string());
    let gutter = |row| {
        let number = Line::new(number.take().unwrap_or_default(), Tone::Muted).pad_left(GUTTER_COLUMNS - 3);
        number.with(format!(" {} ", line.kind.sign()), tone.bold()).then(row)
    };
    rows.into_iter().map(gutter).collect()
}
