//! Drives a program in a pseudo-terminal, and reads its screen as a terminal would.

// Each test program uses its own part of this.
#![allow(dead_code)]

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use expectrl::process::unix::WaitStatus;
use expectrl::session::OsSession;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr};

const DEADLINE: Duration = Duration::from_secs(60);
const BEGIN_FRAME: &[u8] = b"\x1b[?2026h";
const END_FRAME: &[u8] = b"\x1b[?2026l";

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";

/// A cell, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct At {
    pub column: u16,
    pub row: u16,
}

pub struct Terminal {
    session: OsSession,
    pty: File,
    parser: vt100::Parser,
    /// Read from the terminal, but past the end of the frame on show.
    ahead: Vec<u8>,
    /// Everything that the program has written.
    pub bytes: Vec<u8>,
}

impl Terminal {
    pub fn spawn(mut command: Command, columns: u16, rows: u16) -> Self {
        command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::inherit());
        let session = OsSession::spawn(command).unwrap();
        let pty = session.get_process().get_raw_handle().unwrap();
        let parser = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0);
        let mut terminal = Self { session, pty, parser, ahead: Vec::new(), bytes: Vec::new() };
        terminal.resize(columns, rows);
        terminal
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.parser.screen_mut().set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        self.session.get_process_mut().set_window_size(columns, rows).unwrap();
    }

    /// After `ESC`, wait for its effect before sending more, or the two are read as one key with Alt.
    pub fn send(&mut self, keys: &str) {
        self.pty.write_all(keys.as_bytes()).unwrap();
    }

    pub fn paste(&mut self, text: &str) {
        self.send(&format!("\x1b[200~{text}\x1b[201~"));
    }

    pub fn click(&mut self, at: At) {
        self.mouse(0, at, 'M');
        self.mouse(0, at, 'm');
    }

    /// Waits for the text, and clicks its first cell.
    #[track_caller]
    pub fn click_on(&mut self, text: &str) {
        let at = self.find(text);
        self.click(at);
    }

    pub fn drag(&mut self, from: At, to: At) {
        self.mouse(0, from, 'M');
        self.mouse(32, to, 'M');
        self.mouse(0, to, 'm');
    }

    /// Down for a positive number of notches.
    pub fn wheel(&mut self, at: At, notches: i32) {
        (0..notches.abs()).for_each(|_| self.mouse(if notches > 0 { 65 } else { 64 }, at, 'M'));
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    /// The screen as of the last wait, a line per row.
    pub fn text(&self) -> String {
        self.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n")
    }

    /// Reads until a whole frame satisfies `reached`, and returns its text. No frame is passed over unseen.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut reached: impl FnMut(&str) -> bool) -> String {
        let started = Instant::now();
        loop {
            let text = self.text();
            if !self.is_mid_frame() && reached(&text) {
                return text;
            }
            assert!(started.elapsed() < DEADLINE, "never saw {what}:\n{text}");
            self.read_frame();
        }
    }

    #[track_caller]
    pub fn see(&mut self, text: &str) -> String {
        self.until(&format!("{text:?}"), |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn see_no(&mut self, text: &str) -> String {
        self.until(&format!("a screen without {text:?}"), |screen| !screen.contains(text))
    }

    /// Waits for one row that holds all of these.
    #[track_caller]
    pub fn see_row(&mut self, parts: &[&str]) -> String {
        let fits = |row: &str| parts.iter().all(|part| row.contains(part));
        self.until(&format!("a row with {parts:?}"), |screen| screen.lines().any(fits))
    }

    /// Waits for the text, and tells where it first is.
    #[track_caller]
    pub fn find(&mut self, text: &str) -> At {
        let screen = self.see(text);
        let (row, before) = screen.lines().enumerate().find_map(|(y, row)| Some((y, &row[..row.find(text)?]))).unwrap();
        At { column: unicode_width::UnicodeWidthStr::width(before) as u16, row: row as u16 }
    }

    /// Reads until the program has written these bytes, such as a notification, which no cell shows.
    #[track_caller]
    pub fn until_written(&mut self, text: &str) {
        let started = Instant::now();
        while self.times_written(text) == 0 {
            assert!(started.elapsed() < DEADLINE, "never wrote {text:?}:\n{}", self.text());
            self.read_frame();
        }
    }

    pub fn times_written(&self, text: &str) -> usize {
        memchr::memmem::find_iter(&self.bytes, text).count()
    }

    /// How many frames have been read.
    pub fn frames(&self) -> usize {
        memchr::memmem::find_iter(&self.bytes, END_FRAME).count()
    }

    pub fn pid(&self) -> i32 {
        self.session.get_process().pid().as_raw()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid()).unwrap(), signal).unwrap();
    }

    /// Reads to the program's end. Returns its exit code, or none if a signal ended it.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        let started = Instant::now();
        loop {
            assert!(started.elapsed() < DEADLINE, "never exited:\n{}", self.text());
            self.read_frame();
            let code = match self.session.get_process().status().unwrap() {
                WaitStatus::Exited(_, code) => Some(code),
                WaitStatus::Signaled(..) => None,
                _ => continue,
            };
            while self.read_frame() {}
            return code;
        }
    }

    /// Whether the terminal is as a shell expects it.
    pub fn is_restored(&self) -> bool {
        let screen = self.screen();
        let modes = screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste();
        let cooked = tcgetattr(&self.pty).unwrap().local_modes.contains(LocalModes::ICANON);
        cooked && !modes && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
    }

    fn mouse(&mut self, button: u8, at: At, end: char) {
        self.send(&format!("\x1b[<{button};{};{}{end}", at.column + 1, at.row + 1));
    }

    fn is_mid_frame(&self) -> bool {
        memchr::memmem::rfind(&self.bytes, BEGIN_FRAME) > memchr::memmem::rfind(&self.bytes, END_FRAME)
    }

    /// Reads to the end of a frame, or what there is. Returns whether there was anything.
    fn read_frame(&mut self) -> bool {
        let start = self.bytes.len();
        let patience = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
        if self.ahead.is_empty() && poll(&mut [PollFd::new(&self.pty, PollFlags::IN)], Some(&patience)) == Ok(1) {
            let mut chunk = [0; 1 << 16];
            match self.pty.read(&mut chunk) {
                Ok(read @ 1..) => self.ahead.extend(&chunk[..read]),
                _ => std::thread::sleep(Duration::from_millis(5)),
            }
        }
        let ends_frame = |byte: &u8| {
            self.bytes.push(*byte);
            self.bytes.ends_with(END_FRAME)
        };
        self.ahead.iter().any(ends_frame);
        self.ahead.drain(..self.bytes.len() - start);
        self.parser.process(&self.bytes[start..]);
        self.bytes.len() > start
    }
}
