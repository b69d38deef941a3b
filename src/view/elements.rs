//! The elements that every screen is made of. Each is placed by a rectangle, and later ones cover earlier ones.

use iocraft::prelude::*;
use iocraft::taffy;

use super::text::{Line, Style};
use crate::model::{Rect, Size, Theme, Tone};

pub type Element = AnyElement<'static>;

/// Ready-made lines, clipped to `area`. Pass only the rows that are visible.
pub fn lines(area: Rect, lines: Vec<Line>) -> Element {
    element!(Lines(area, lines)).into_any()
}

/// One line, cut to the width of `area`.
pub fn line(area: Rect, line: Line) -> Element {
    lines(area, vec![line.fit(area.width)])
}

/// A border that hides what lies beneath it, with a title in its top edge.
pub fn frame(area: Rect, tone: Tone, title: Line) -> Element {
    element!(Frame(area, tone, title)).into_any()
}

/// A thumb on the right edge of `frame`, beside `body`, when `total` rows do not fit.
pub fn scrollbar(frame: Rect, body: Rect, top: usize, total: usize, tone: Tone) -> Element {
    let hidden = total.saturating_sub(body.height);
    if hidden == 0 || body.is_empty() {
        return lines(Rect::default(), Vec::new());
    }
    let height = (body.height * body.height / total).max(1);
    let y = body.y + ((body.height - height) * top.min(hidden)).div_ceil(hidden);
    lines(Rect { x: frame.right().saturating_sub(1), y, width: 1, height }, vec![Line::new("┃", tone); height])
}

/// Everything in it is drawn muted, so that a dialog above it stands out.
pub fn backdrop(children: Vec<Element>) -> Element {
    element!(ContextProvider(value: Context::owned(Backdrop)) { #(children) }).into_any()
}

struct Backdrop;

pub fn render(size: Size, theme: Theme, children: Vec<Element>) -> Canvas {
    let (width, height) = (size.width as u32, size.height as u32);
    let mut root = element! {
        View(width, height, overflow: Overflow::Hidden) {
            ContextProvider(value: Context::owned(theme)) { #(children) }
        }
    };
    root.render(Some(size.width))
}

#[derive(Default, Props)]
struct FrameProps {
    area: Rect,
    tone: Tone,
    title: Line,
}

#[component]
fn Frame(props: &mut FrameProps, hooks: Hooks) -> impl Into<AnyElement<'static>> {
    let Rect { x, y, width, height } = props.area;
    let tone = if hooks.try_use_context::<Backdrop>().is_some() { Tone::Muted } else { props.tone };
    let title = match std::mem::take(&mut props.title) {
        title if title.cells() == 0 => title,
        title => Line::gap(1).then(title.fit(width.saturating_sub(4))).then(Line::gap(1)),
    };
    element! {
        View(position: Position::Absolute, left: x as i32, top: y as i32, width: width as u32, height: height as u32) {
            View(
                width: width as u32,
                height: height as u32,
                background_color: Color::Reset,
                border_style: if width < 2 || height < 2 { BorderStyle::None } else { BorderStyle::Round },
                border_color: hooks.use_context::<Theme>().colour(tone).map(Color::AnsiValue),
            )
            Lines(area: Rect { x: 1, y: 0, width: width.saturating_sub(2), height: height.min(1) }, lines: vec![title])
        }
    }
}

#[derive(Default, Props)]
struct LinesProps {
    area: Rect,
    lines: Vec<Line>,
}

/// Draws straight onto the canvas, which takes a fifth of the time of an element per column.
#[derive(Default)]
struct Lines {
    area: Rect,
    lines: Vec<Line>,
    theme: Theme,
    muted: bool,
}

impl Component for Lines {
    type Props<'a> = LinesProps;

    fn new(_: &LinesProps) -> Self {
        Self::default()
    }

    fn update(&mut self, props: &mut LinesProps, _: Hooks, updater: &mut ComponentUpdater) {
        let theme = updater.get_context::<Theme>().map(|theme| *theme).unwrap_or_default();
        let muted = updater.get_context::<Backdrop>().is_some();
        *self = Self { area: props.area, lines: std::mem::take(&mut props.lines), theme, muted };
        let Rect { x, y, width, height } = self.area;
        let length = |cells: usize| taffy::LengthPercentageAuto::Length(cells as f32);
        updater.set_layout_style(taffy::Style {
            position: Position::Absolute,
            inset: taffy::Rect { left: length(x), top: length(y), ..taffy::Rect::auto() },
            size: taffy::Size::from_lengths(width as f32, height as f32),
            ..taffy::Style::default()
        });
    }

    fn draw(&mut self, drawer: &mut ComponentDrawer<'_>) {
        let mut canvas = drawer.canvas();
        for (y, mut line) in std::mem::take(&mut self.lines).into_iter().take(self.area.height).enumerate() {
            if line.cells() > self.area.width {
                line = line.columns(0..self.area.width);
            }
            let mut x = 0;
            for span in &line.spans {
                let (style, background) = resolve(if self.muted { Tone::Muted.into() } else { span.style }, self.theme);
                if let Some(background) = background {
                    canvas.set_background_color(x, y as isize, span.cells, 1, background);
                }
                canvas.set_text(x, y as isize, &span.text, style);
                x += span.cells as isize;
            }
        }
    }
}

fn resolve(style: Style, theme: Theme) -> (CanvasTextStyle, Option<Color>) {
    let selection = theme.selection().filter(|_| style.selected);
    let mut text = CanvasTextStyle::default();
    text.color = selection.map(|(text, _)| text).or(theme.colour(style.tone)).map(Color::AnsiValue);
    text.weight = if style.bold { Weight::Bold } else { Weight::Normal };
    text.underline = style.underline;
    text.invert = style.invert != (style.selected && selection.is_none());
    (text, selection.map(|(_, background)| Color::AnsiValue(background)))
}
