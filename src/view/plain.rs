//! Status as plain text, in the words of the screen.

use std::fmt::Write;

use super::fields::{Field, Subject};
use super::list::Column;
use super::live::live_block;
use super::sections::sections;
use super::text::Line;
use super::wording::phase_and_standing;
use crate::evidence::{Known, Moment};
use crate::model::TaskList;
use crate::progress::{Origin, PhaseSource, Task};

/// Everything that Detail shows, a field to a line.
pub fn task_status(task: &Task, origin: Origin, processes: Known<usize>) -> String {
    let subject = Subject { task, origin, processes };
    let line = |field: &Field| format!("{}{}\n", Line::plain(&field.label).pad(subject.label_columns()), field.value());
    let mut text = subject.now().map_or(String::new(), |_| line(&Field::of("Name", task.name())));
    text.extend(live_block(&subject).iter().map(line));
    for (title, fields) in sections(&subject) {
        let _ = writeln!(text, "\n{title}");
        text.extend(fields.iter().map(line));
    }
    text
}

/// The list with every column, oldest task first, so that the newest is next to the prompt.
pub fn task_table(list: &TaskList, all: bool, now: Moment) -> String {
    let mut columns: Vec<_> = Column::BY_IMPORTANCE.into_iter().chain([(Column::Name, 4)]).collect();
    columns.retain(|(column, _)| all || *column != Column::Repo);
    columns.sort();
    let cells = |row| columns.iter().map(|(column, _)| column.cell(row, list.need(row), now)).collect();
    let mut rows: Vec<Vec<Line>> = list.passing_rows().map(cells).collect();
    rows.push(columns.iter().map(|(column, _)| Line::plain(column.heading())).collect());
    for (index, (_, width)) in columns.iter_mut().enumerate() {
        *width = rows.iter().map(|row| row[index].cells()).max().unwrap_or(0);
    }
    let mut text = String::new();
    for row in rows.into_iter().rev() {
        for (index, (cell, (column, width))) in row.into_iter().zip(&columns).enumerate() {
            let _ = write!(text, "{}{}", if index == 0 { "" } else { "  " }, column.align(cell, *width));
        }
        text.push('\n');
    }
    text
}

/// Where a task stands, in one line with no counter in it: a follower prints it whenever it differs.
pub fn change_line(task: &Task, orphaned: bool) -> String {
    let mut line = format!("{}: {}", task.name(), phase_and_standing(&task.row()));
    if let Some(open) = task.activity.leading_call().filter(|_| task.phase.source() == PhaseSource::Agent) {
        let _ = write!(line, ", {}", open.tool.name);
        let _ = open.tool.path.as_ref().map(|path| write!(line, " {path}"));
    }
    let _ = task.reason().map(|reason| write!(line, " ({reason})"));
    let _ = match task.run.undelivered.len() {
        0 => Ok(()),
        1 => write!(line, ", 1 message was not delivered"),
        count => write!(line, ", {count} messages were not delivered"),
    };
    if task.attention().is_some() || orphaned {
        let advice = task.advice(orphaned);
        let _ = write!(line, ". {}", advice.why);
        let _ = advice.command.map(|command| write!(line, " Next: {command}"));
    }
    line
}
