//! Model to elements, a file per pane.

mod bar;
mod detail;
mod dialog;
pub mod diff;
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
mod session;
pub mod text;
pub mod wording;

use iocraft::Canvas;

use crate::model::Model;

/// The whole screen.
pub fn view(model: &Model) -> Canvas {
    let layout = layout::layout(model);
    let mut children = vec![elements::lines(layout.banner, bar::banner(model))];
    children.extend(list::view(model, &layout).into_iter().chain(pane::view(model, &layout)));
    if let Some(open) = &model.dialog {
        children = std::iter::once(elements::backdrop(children)).chain(dialog::view(model, open)).collect();
    }
    children.extend(bar::view(model, &layout));
    elements::render(model.size, model.setup.theme, children)
}
