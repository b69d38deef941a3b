use std::io::{IsTerminal, Write};

use anyhow::Result;
use clap::ValueEnum;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};
use serde_json::json;

use super::table::{self, Align};
use super::{Bar, WATCHING_OFF, is_watching, sum_json};
use crate::cli::exit;
use crate::evidence::{Known, SafeText, Tokens};
use crate::sessions::{self, Group, Grouping, Report, Sum};
use crate::tasks::Context;
use crate::view::wording::counted;

const LONGEST_BAR: usize = 30;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// Report the tokens and cost of tasks and of sessions started by hand
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  worktend usage --since 7d\n  worktend usage --by model --json")]
pub struct Args {
    /// What each row stands for; days are local
    #[arg(long, value_enum, default_value = "day")]
    by: Grouping,
    /// Count from this local day (2027-01-31, today), time (RFC 3339) or span ago (7d, 12h)
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,
    /// Print one object, with `groups` and `totals`
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let context = Context::find()?;
        let (watched, since_ms) = (is_watching(&context)?, self.since.map_or(i64::MIN, Timestamp::as_millisecond));
        let report = sessions::report(&context.home, self.by, since_ms, watched, &Bar::default())?;
        let by = self.by.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
        let mut out = std::io::stdout().lock();
        if self.json {
            writeln!(out, "{:#}", report_json(&report, &by, self.since))?;
        } else if report.groups.is_empty() {
            writeln!(out, "No usage was reported.")?;
        } else {
            let width = out.is_terminal().then(|| crossterm::terminal::size().map_or(80, |(cells, _)| cells.into()));
            chart(&report, &by, width).iter().try_for_each(|line| writeln!(out, "{line}"))?;
            if report.totals.possibly_unattributed {
                writeln!(out, "Possible unattributed cost: a response was cut off or reported nothing.")?;
            }
        }
        report.problems.iter().for_each(|problem| exit::tell("warning", problem));
        if report.skipped_lines > 0 {
            exit::tell(
                "note",
                &format!("skipped {} in session files", counted(report.skipped_lines, "malformed line")),
            );
        }
        if !watched {
            exit::tell("note", WATCHING_OFF);
        }
        Ok(())
    }
}

fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let day = || if text == "today" { Some(ZonedDateTime::now().date()) } else { text.parse::<Date>().ok() };
    let local = || text.parse::<jiff::civil::DateTime>().ok().or_else(|| day().map(Into::into));
    let ago = || ZonedDateTime::now().checked_sub(text.parse::<Span>().ok()?.abs()).ok();
    let zoned = || local().and_then(|time| time.to_zoned_datetime(TimeZone::system()).ok()).or_else(ago);
    let found = text.parse().ok().or_else(|| zoned().map(|time| time.timestamp()));
    found.ok_or("expected a day such as 2027-01-31 or today, an RFC 3339 time, or a span such as 7d or 12h")
}

fn report_json(report: &Report, by: &str, since: Option<Timestamp>) -> serde_json::Value {
    let group = |group: &Group| {
        let mut object = sum_json(&group.sum);
        object["name"] = json!(group.name);
        object
    };
    // Where no one reported anything, nothing was used.
    let totals = Sum { tokens: report.totals.tokens.or(Known::Is(Tokens::default())), ..report.totals };
    json!({
        "schema": 1,
        "by": by,
        "since": since.map(|time| format!("{time:.3}")),
        "groups": report.groups.iter().map(group).collect::<Vec<_>>(),
        "totals": sum_json(&totals),
        "skipped_lines": report.skipped_lines,
        "problems": report.problems,
    })
}

/// The table. On a terminal `width` cells wide, it has bars; the split of the total gives way to them.
fn chart(report: &Report, by: &str, width: Option<usize>) -> Vec<String> {
    let heading = [&by.to_uppercase(), "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "TOTAL", "COST"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    rows.extend(report.groups.iter().map(|group| row(Known::from(group.name.as_ref()).to_string(), &group.sum)));
    rows.push(row("Total".to_owned(), &report.totals));
    let laid_out = |rows: &[Vec<String>]| {
        let aligns = [vec![Align::Left], vec![Align::Right; rows[0].len() - 2]].concat();
        let lines: Vec<String> = table::lines(rows.to_vec(), &aligns).collect();
        (lines.iter().map(|line| SafeText::new(line).cells()).max().unwrap_or(0), lines)
    };
    let (mut used, mut lines) = laid_out(&rows);
    let Some(width) = width else { return lines };
    if used + LONGEST_BAR / 3 > width {
        rows.iter_mut().for_each(|row| drop(row.drain(1..5)));
        (used, lines) = laid_out(&rows);
    }
    let total = |group: &Group| group.sum.tokens.get().unwrap_or_default().total() as f64;
    let (room, most) =
        (width.saturating_sub(used + 3).min(LONGEST_BAR), report.groups.iter().map(total).fold(1.0, f64::max));
    for (line, group) in lines.iter_mut().skip(1).zip(&report.groups) {
        let eighths = (total(group) / most * 8.0 * room as f64).ceil() as usize;
        let gap = " ".repeat(used + 2 - SafeText::new(line).cells());
        *line = format!("{line}{gap}{}{}", "█".repeat(eighths / 8), EIGHTHS[eighths % 8]).trim_end().to_owned();
    }
    lines
}

fn row(name: String, sum: &Sum) -> Vec<String> {
    let tokens = sum.tokens.get().unwrap_or_default();
    let counts = [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write, tokens.total()];
    [name]
        .into_iter()
        .chain(counts.map(|count| indicatif::HumanCount(count).to_string()))
        .chain([sum.cost_label()])
        .collect()
}
