//! The terminal while a screen holds it. It is given back on drop, on a panic and on a signal.

use std::io::{IsTerminal, Write};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use crossterm::event::{Event, EventStream, KeyCode, KeyEventKind, KeyModifiers};
use futures_util::StreamExt;
use iocraft::Canvas;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal as Number, getpid, kill_current_process_group, kill_process};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::Painter;
use crate::error::user_error;
use crate::model::{Size, Theme};

/// The other screen, no cursor, no wrapping at the edge, bracketed paste.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h";
const LEAVE: &str = "\x1b[0m\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l";
/// Clicks, the wheel and drags, but not every move.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";

static HELD: AtomicBool = AtomicBool::new(false);

pub struct Terminal {
    painter: Painter,
    /// None while another program has the terminal, since a waiting stream would steal its input.
    events: Option<EventStream>,
    terminate: Signal,
    hangup: Signal,
    interrupt: Signal,
    mouse: bool,
}

/// Runs a screen's loop on the current thread.
pub fn block_on<T>(screen: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(screen)
}

/// Whether a screen can be shown.
pub fn has_terminal() -> bool {
    std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub fn theme_from_environment() -> Theme {
    let variable = |name| std::env::var(name).unwrap_or_default();
    Theme::choose(&variable("NO_COLOR"), &variable("WORKTEND_THEME"), &variable("COLORFGBG"))
}

impl Terminal {
    /// Call it inside `block_on`.
    pub fn enter() -> Result<Self> {
        if !has_terminal() {
            return Err(user_error(
                "the screen needs a terminal",
                "`worktend status` prints the same facts as plain text, and `status --follow` keeps up with them.",
            ));
        }
        static GUARDS: Once = Once::new();
        let mut terminal = Self {
            painter: Painter::default(),
            events: None,
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(SignalKind::hangup())?,
            interrupt: signal(SignalKind::interrupt())?,
            mouse: true,
        };
        GUARDS.call_once(|| {
            restore_before_panic_message();
            std::thread::spawn(hang_up_when_closed);
        });
        terminal.take()?;
        Ok(terminal)
    }

    pub fn size(&self) -> Size {
        // A terminal that nobody has sized reports nothing.
        let (width, height) = crossterm::terminal::size().ok().filter(|size| *size != (0, 0)).unwrap_or((80, 24));
        Size { width: width.into(), height: height.into() }
    }

    /// The present size as an event, for when a resize may have been missed.
    pub fn resized(&self) -> Event {
        let Size { width, height } = self.size();
        Event::Resize(width as u16, height as u16)
    }

    /// The next key, paste, mouse event or resize; none when the screen must end. It is safe to cancel.
    /// Ctrl-Z is carried out here, and comes back as a resize.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            let event = tokio::select! {
                biased;
                _ = self.terminate.recv() => return None,
                _ = self.hangup.recv() => return None,
                _ = self.interrupt.recv() => return None,
                event = self.events.as_mut()?.next() => event?.ok()?,
            };
            match event {
                Event::Key(key) if key.kind == KeyEventKind::Release => continue,
                Event::Key(key) if (key.code, key.modifiers) == (KeyCode::Char('z'), KeyModifiers::CONTROL) => {
                    self.suspended(|| kill_current_process_group(Number::TSTP)).ok()?.ok()?;
                    return Some(self.resized());
                }
                Event::Resize(..) => self.painter.forget(),
                _ => {}
            }
            return Some(event);
        }
    }

    pub fn paint(&mut self, frame: Canvas) -> Result<()> {
        send(&self.painter.paint(frame))
    }

    /// Lends the terminal to another program. Read the size and paint again afterwards.
    pub fn suspended<T>(&mut self, other: impl FnOnce() -> T) -> Result<T> {
        self.events = None;
        restore();
        let result = other();
        // A Ctrl-C meanwhile was meant for the other program.
        self.interrupt = signal(SignalKind::interrupt())?;
        self.take()?;
        Ok(result)
    }

    /// Without the mouse, the terminal's own selection works.
    pub fn set_mouse(&mut self, on: bool) -> Result<()> {
        self.mouse = on;
        send(if on { MOUSE_ON } else { MOUSE_OFF })
    }

    pub fn copy(&self, text: &str) -> Result<()> {
        Ok(crossterm::execute!(std::io::stdout(), crossterm::clipboard::CopyToClipboard::to_clipboard_from(text))?)
    }

    /// A desktop notification where the terminal has them, and the bell.
    pub fn notify(&self, text: &crate::evidence::SafeText) -> Result<()> {
        send(&format!("\x1b]9;Worktend: {text}\x1b\\\x07"))
    }

    fn take(&mut self) -> Result<()> {
        crossterm::terminal::enable_raw_mode().context("cannot take over the terminal")?;
        HELD.store(true, Ordering::SeqCst);
        send(ENTER)?;
        self.painter.forget();
        self.events = Some(EventStream::new());
        self.set_mouse(self.mouse)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    if HELD.swap(false, Ordering::SeqCst) {
        // The terminal may be gone, and then there is nothing to restore.
        let _ = send(&[MOUSE_OFF, LEAVE].concat());
        let _ = crossterm::terminal::disable_raw_mode();
    }
}

fn send(bytes: &str) -> Result<()> {
    let mut terminal = std::io::stdout().lock();
    terminal.write_all(bytes.as_bytes()).and_then(|()| terminal.flush()).context("the terminal is closed")
}

fn restore_before_panic_message() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        print(panic);
    }));
}

/// A closed terminal does not always send SIGHUP, and crossterm would then spin on it.
fn hang_up_when_closed() {
    let terminal = std::io::stdout();
    let mut watched = [PollFd::new(&terminal, PollFlags::empty())];
    while poll(&mut watched, None) == Err(rustix::io::Errno::INTR) {}
    if watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR) {
        let _ = kill_process(getpid(), Number::HUP);
    }
}
