//! Model to elements, a file per pane.

mod bar;
pub mod detail;
mod dialog;
pub mod elements;
mod fields;
mod help;
pub mod layout;
mod list;
mod live;
mod output;
pub mod pane;
pub mod plain;
mod sections;
pub mod text;
pub mod wording;

use iocraft::Canvas;

use crate::model::Model;

/// The whole screen.
pub fn view(model: &Model) -> Canvas {
    let layout = layout::layout(model);
    let children = std::iter::once(elements::lines(layout.banner, bar::banner(model)))
        .chain(list::view(model, &layout))
        .chain(pane::view(model, &layout))
        .chain(bar::view(model, &layout))
        .chain(model.dialog.iter().flat_map(|open| dialog::view(model, open)));
    elements::render(model.size, model.setup.theme, children.collect())
}
