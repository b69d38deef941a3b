use std::ops::ControlFlow;

use anyhow::Result;
use rusqlite::params;

use super::{Change, Reader};
use crate::agents::AnswerPart;
use crate::evidence::TaskId;

/// A piece's position in its task's Output. It only grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(pub i64);

/// Output holds what the user sent and the agent's visible answer. The text is raw: clean it before showing it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Instruction(String),
    /// The text that a `Discard` voids is deleted as well, so only a reader that follows along must drop it.
    Answer(AnswerPart),
}

const INSTRUCTION: u8 = 0;
const TEXT: u8 = 1;
const END: u8 = 2;
const DISCARD: u8 = 3;

impl Reader {
    /// Visits the pieces after a place, oldest first, until `visit` breaks.
    pub fn output_after(
        &self,
        task: TaskId,
        after: Place,
        visit: impl FnMut(Place, Piece) -> ControlFlow<()>,
    ) -> Result<()> {
        self.pieces(
            "SELECT place, kind, text FROM output WHERE task = ?1 AND place > ?2 ORDER BY place",
            task,
            after,
            visit,
        )
    }

    /// Visits the pieces before a place, or from the end, newest first, until `visit` breaks.
    pub fn output_before(
        &self,
        task: TaskId,
        before: Option<Place>,
        visit: impl FnMut(Place, Piece) -> ControlFlow<()>,
    ) -> Result<()> {
        let sql = "SELECT place, kind, text FROM output WHERE task = ?1 AND place < ?2 ORDER BY place DESC";
        self.pieces(sql, task, before.unwrap_or(Place(i64::MAX)), visit)
    }

    fn pieces(
        &self,
        sql: &str,
        task: TaskId,
        from: Place,
        mut visit: impl FnMut(Place, Piece) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut query = self.db.prepare_cached(sql)?;
        let mut rows = query.query([task.0, from.0])?;
        while let Some(row) = rows.next()? {
            let piece = match row.get(1)? {
                INSTRUCTION => Piece::Instruction(row.get(2)?),
                TEXT => Piece::Answer(AnswerPart::Text(row.get(2)?)),
                END => Piece::Answer(AnswerPart::End),
                _ => Piece::Answer(AnswerPart::Discard),
            };
            if visit(Place(row.get(0)?), piece).is_break() {
                break;
            }
        }
        Ok(())
    }
}

impl Change<'_> {
    pub fn put_output(&mut self, piece: &Piece) -> Result<()> {
        let (kind, text) = match piece {
            Piece::Instruction(text) => (INSTRUCTION, text.as_str()),
            Piece::Answer(AnswerPart::Text(text)) => (TEXT, text.as_str()),
            Piece::Answer(AnswerPart::End) => (END, ""),
            Piece::Answer(AnswerPart::Discard) => (DISCARD, ""),
        };
        let (db, task) = (&self.store.db, self.task().id.0);
        db.prepare_cached(
            "INSERT INTO output SELECT ?1, coalesce(max(place), 0) + 1, ?2, ?3 FROM output WHERE task = ?1",
        )?
        .execute(params![task, kind, text])?;
        if kind == DISCARD {
            db.execute(
                "DELETE FROM output WHERE task = ?1 AND kind = ?2 AND place >
                 coalesce((SELECT place FROM output WHERE task = ?1 AND kind = ?3 ORDER BY place DESC LIMIT 1), 0)",
                params![task, TEXT, END],
            )?;
        }
        self.written.output = true;
        Ok(())
    }
}
