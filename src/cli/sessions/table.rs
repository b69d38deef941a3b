//! Columns of plain text, measured in cells.

use crate::evidence::SafeText;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// Columns past the end of `aligns` are aligned left.
pub fn lines(rows: Vec<Vec<String>>, aligns: &[Align]) -> impl Iterator<Item = String> {
    let cells = |text: &String| SafeText::new(text).cells();
    let widest = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(cells).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
    rows.into_iter().map(move |row| {
        let padded = row.iter().zip(&widths).enumerate().map(|(column, (text, width))| {
            let padding = " ".repeat(width - cells(text));
            if aligns.get(column) == Some(&Align::Right) { padding + text } else { format!("{text}{padding}") }
        });
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    })
}
