//! A model provider on loopback that answers from a script and remembers what it was sent.

mod anthropic;
mod chat;
mod responses;
mod wire;

use std::collections::VecDeque;
use std::io;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::{Value, json};
use worktend::evidence::Tokens;

use wire::Connection;

pub const PROMPT: &str = "CANARY_PROMPT";
pub const REASONING: &str = "CANARY_REASONING";
pub const PROVIDER_ERROR: &str = "CANARY_PROVIDER_ERROR";
pub const FINISHED: &str = "All finished.";
const PING_EVERY: Duration = Duration::from_millis(300);

/// What one request gets.
#[derive(Clone)]
pub enum Step {
    Reply(Vec<Part>),
    Error(u16),
    /// Not even headers.
    Silence,
}

#[derive(Clone)]
pub enum Part {
    Think,
    Text(&'static str),
    /// A string as input makes a call to a free-form tool.
    Call(&'static str, Value),
    /// Waits for `Provider::release`.
    Pause,
    /// Ends the reply at the output limit.
    Truncate,
    /// These three never finish the reply.
    Hang,
    PingForever,
    Disconnect,
}

pub fn reply<const N: usize>(parts: [Part; N]) -> Step {
    Step::Reply(parts.into())
}

/// How a finished reply stopped.
#[derive(Clone, Copy, PartialEq)]
enum Stop {
    Done,
    ToolUse,
    Length,
}

/// One streaming API, as the events that each part of a reply becomes.
trait Api {
    fn open(&mut self) -> Vec<Value>;
    /// Reasoning and text stay open until the next part, so that a pause or a hang falls inside them.
    fn part(&mut self, part: &Part) -> Vec<Value>;
    fn close(&mut self, stop: Stop) -> Vec<Value>;
}

#[derive(Default)]
pub struct Record {
    pub requests: Vec<Value>,
    /// The usage of the replies that were finished.
    pub finished: Tokens,
    /// The opening usage of those that were not, on the one API that announces it.
    pub announced: Tokens,
    /// How many requests have reached a hang.
    pub hangs: usize,
    steps: VecDeque<Step>,
    subagent_steps: VecDeque<Step>,
    afterwards: Option<Step>,
    releases: usize,
}

#[derive(Clone)]
pub struct Provider {
    pub url: String,
    shared: Arc<(Mutex<Record>, Condvar)>,
}

impl Provider {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let provider = Self { url: format!("http://{}", listener.local_addr().unwrap()), shared: Arc::default() };
        let server = provider.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                // An error only means that the agent hung up.
                std::thread::spawn(move || server.serve(stream).ok());
            }
        });
        provider
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.shared.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Adds steps. When none is left, a request gets the text `FINISHED`.
    pub fn script(&self, steps: impl IntoIterator<Item = Step>) {
        self.record().steps.extend(steps);
    }

    /// Adds steps for requests that do not hold the task's prompt.
    pub fn script_subagent(&self, steps: impl IntoIterator<Item = Step>) {
        self.record().subagent_steps.extend(steps);
    }

    /// Answers every request past the script this way.
    pub fn always(&self, step: Step) {
        self.record().afterwards = Some(step);
    }

    pub fn release(&self) {
        self.record().releases += 1;
        self.shared.1.notify_all();
    }

    pub fn last_request(&self) -> String {
        self.record().requests.last().expect("no request has arrived").to_string()
    }

    fn serve(&self, stream: TcpStream) -> io::Result<()> {
        let mut connection = Connection::new(stream);
        let (path, request) = connection.read_request()?;
        let Some(endpoint) = ["/messages", "/chat/completions", "/responses"].into_iter().find(|it| path.ends_with(it))
        else {
            return connection.send_json(404, &json!({}));
        };
        let (number, step) = self.next_step(request.clone());
        // Different in every reply and every field, so that no miscount adds up to the right total.
        let cache_write = if endpoint == "/chat/completions" { 0 } else { 30 + 3 * number };
        let usage =
            Tokens { input: 100 + 7 * number, output: 40 + number, cache_read: 1000 + 11 * number, cache_write };
        let id = format!("{:x}n{number}", connection.port());
        let api: Box<dyn Api> = match endpoint {
            "/messages" => Box::new(anthropic::Messages::new(id, &request["model"], usage)),
            "/responses" => Box::new(responses::Responses::new(id, usage)),
            _ => Box::new(chat::Chat::new(id, usage)),
        };
        match step {
            Step::Reply(parts) => self.stream(connection, api, &parts, usage, endpoint == "/messages"),
            Step::Error(status) => {
                let kind = if status == 401 { "authentication_error" } else { "invalid_request_error" };
                connection
                    .send_json(status, &json!({"type": "error", "error": {"type": kind, "message": PROVIDER_ERROR}}))
            }
            Step::Silence => {
                self.record().hangs += 1;
                connection.await_hangup()
            }
        }
    }

    fn next_step(&self, request: Value) -> (u64, Step) {
        let record = &mut *self.record();
        let from_subagent = !record.subagent_steps.is_empty() && !request.to_string().contains(PROMPT);
        record.requests.push(request);
        let step = if from_subagent { record.subagent_steps.pop_front() } else { record.steps.pop_front() };
        let step = step.or(record.afterwards.clone()).unwrap_or(reply([Part::Text(FINISHED)]));
        (record.requests.len() as u64, step)
    }

    fn stream(
        &self,
        mut connection: Connection,
        mut api: Box<dyn Api>,
        parts: &[Part],
        usage: Tokens,
        announces: bool,
    ) -> io::Result<()> {
        connection.open_events()?;
        connection.send_events(&api.open())?;
        let mut stop = Stop::Done;
        for part in parts {
            match part {
                Part::Pause => {
                    let waited = self.shared.1.wait_while(self.record(), |record| record.releases == 0);
                    waited.unwrap().releases -= 1;
                }
                Part::Hang | Part::PingForever | Part::Disconnect => {
                    let mut record = self.record();
                    record.hangs += 1;
                    if announces {
                        record.announced = record.announced.plus(Tokens { output: anthropic::PLACEHOLDER, ..usage });
                    }
                    drop(record);
                    return match part {
                        Part::Hang => connection.await_hangup(),
                        Part::Disconnect => connection.close_events(),
                        _ => loop {
                            connection.send_events(&api.part(part))?;
                            std::thread::sleep(PING_EVERY);
                        },
                    };
                }
                Part::Truncate => stop = Stop::Length,
                Part::Think | Part::Text(_) | Part::Call(..) => connection.send_events(&api.part(part))?,
            }
            if matches!(part, Part::Call(..)) {
                stop = Stop::ToolUse;
            }
        }
        let mut record = self.record();
        record.finished = record.finished.plus(usage);
        drop(record);
        connection.send_events(&api.close(stop))?;
        connection.close_events()
    }
}

/// Splits text in two deltas.
fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
