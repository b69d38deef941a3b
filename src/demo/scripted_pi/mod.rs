//! A process that speaks Pi's RPC mode, keeps a Pi session file and does what a [`script`] says.
//!
//! It takes Pi's arguments. A session whose prompt holds no script plays `--script FILE`, or the
//! file in `--scripts FOLDER` that is named as the working directory is.

mod player;
mod record;
mod response;
pub mod script;
mod tighten;
mod tools;

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use player::Player;
use record::Record;

const TERMINATED: u8 = 143;

pub fn main(args: Vec<OsString>) -> ExitCode {
    run(&args).unwrap_or_else(|error| {
        eprintln!("scripted Pi: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(args: &[OsString]) -> Result<ExitCode> {
    let value = |flag: &str| args.iter().skip_while(|arg| *arg != flag).nth(1).map(PathBuf::from);
    let read = |path: PathBuf| std::fs::read_to_string(&path).with_context(|| format!("cannot read {path:?}"));
    if args.iter().any(|arg| arg == "--version") {
        println!("{}", crate::agents::find("pi").context("Pi is not a known agent")?.tested_version);
        return Ok(ExitCode::SUCCESS);
    }
    let record = Record::open(value("--session"))?;
    if value("--mode").is_none() {
        println!("The scripted Pi holds session {}. Press Enter to leave.", record.id);
        std::io::stdin().read_line(&mut String::new())?;
        return Ok(ExitCode::SUCCESS);
    }
    let cwd = std::env::current_dir()?;
    let of_this_task = |folder: PathBuf| Some(folder.join(cwd.file_name()?)).filter(|file| file.exists());
    let from_file = value("--script").or_else(|| of_this_task(value("--scripts")?)).map(read).transpose()?;
    // An edit turn's instruction may be in the system prompt.
    let system_prompt = value("--system-prompt").map(read).transpose()?;
    let default_script = system_prompt.and_then(|text| script::within(&text)).or(from_file);
    let shared = Shared { record: record.into(), prompts: RefCell::default(), silent: false.into() };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve(&shared, default_script))
}

/// What both the player and the reader of commands use.
struct Shared {
    record: RefCell<Record>,
    prompts: RefCell<Vec<String>>,
    /// On its way out, Pi still writes its session file but prints nothing more.
    silent: Cell<bool>,
}

impl Shared {
    fn emit(&self, line: &impl Display) {
        if !self.silent.get() && std::io::stdout().write_all(format!("{line}\n").as_bytes()).is_err() {
            // Pi crashes when its reader has gone, and leaves its tools running.
            std::process::exit(1);
        }
    }

    fn whole_message(&self, mut message: Value) -> Result<()> {
        message["timestamp"] = json!(crate::platform::now().wall_ms);
        self.emit(&json!({"type": "message_start", "message": message}));
        self.end_message(&message)
    }

    fn end_message(&self, message: &Value) -> Result<()> {
        self.record.borrow_mut().add_message(message)?;
        self.emit(&json!({"type": "message_end", "message": message}));
        Ok(())
    }

    fn reply(&self, command: &Value, data: Value) {
        let (id, name) = (&command["id"], &command["type"]);
        self.emit(&json!({"id": id, "type": "response", "command": name, "success": true, "data": data}));
    }
}

enum Turn {
    Start,
    Abort(Value),
    Exit(u8),
}

async fn serve(shared: &Shared, default_script: Option<String>) -> Result<ExitCode> {
    let (answers, dialog_answers) = unbounded_channel();
    let mut player = Player::new(shared, dialog_answers, default_script);
    let mut commands = Commands { shared, answers, terminate: signal(SignalKind::terminate())?, lines: read_stdin() };
    let mut running = false;
    loop {
        let turn = tokio::select! {
            turn = commands.next_turn(running) => turn,
            result = player.run(), if running => {
                result?;
                running = false;
                continue;
            }
        };
        shared.silent.set(matches!(turn, Turn::Exit(_)));
        if std::mem::replace(&mut running, matches!(turn, Turn::Start)) {
            player.abort()?;
        }
        match turn {
            Turn::Start => {}
            Turn::Abort(command) => shared.reply(&command, Value::Null),
            Turn::Exit(code) => return Ok(code.into()),
        }
    }
}

fn read_stdin() -> UnboundedReceiver<Value> {
    let (sender, lines) = unbounded_channel();
    std::thread::spawn(move || {
        let lines = std::io::stdin().lock().lines().map_while(Result::ok);
        lines.filter_map(|line| serde_json::from_str(&line).ok()).try_for_each(|command| sender.send(command))
    });
    lines
}

struct Commands<'a> {
    shared: &'a Shared,
    lines: UnboundedReceiver<Value>,
    terminate: Signal,
    answers: UnboundedSender<Value>,
}

impl Commands<'_> {
    /// Answers commands until one starts or stops the run.
    async fn next_turn(&mut self, running: bool) -> Turn {
        loop {
            let command = tokio::select! {
                _ = self.terminate.recv() => return Turn::Exit(TERMINATED),
                command = self.lines.recv() => command,
            };
            let Some(command) = command else { return Turn::Exit(0) };
            match command["type"].as_str().unwrap_or_default() {
                "get_state" => {
                    let Record { id, path, messages, .. } = &*self.shared.record.borrow();
                    let file = path.as_ref().map(|path| path.to_string_lossy());
                    let state = json!({"sessionId": id, "sessionFile": file, "messageCount": messages});
                    self.shared.reply(&command, state);
                }
                "prompt" | "steer" | "follow_up" => {
                    self.shared.prompts.borrow_mut().push(command["message"].as_str().unwrap_or_default().to_owned());
                    self.shared.reply(&command, json!({"disposition": if running { "queued" } else { "started" }}));
                    if !running {
                        return Turn::Start;
                    }
                }
                "clear_queue" => self.shared.reply(&command, json!({"steering": self.shared.prompts.take()})),
                "abort" => return Turn::Abort(command),
                "extension_ui_response" => drop(self.answers.send(command)),
                _ => self.shared.emit(&json!({
                    "id": command["id"], "type": "response", "command": command["type"], "success": false,
                    "error": "Unknown command",
                })),
            }
        }
    }
}
