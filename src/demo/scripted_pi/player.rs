//! Plays a script as Pi's events.

use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use super::Shared;
use super::record::fresh_id;
use super::response::{Provider, Response};
use super::script::{self, Step};
use super::tools::Tool;

const GATE_POLL: Duration = Duration::from_millis(10);
const FILLER: [&str; 8] = ["the ", "scripted ", "agent ", "streams ", "one ", "more ", "short ", "line\n"];

pub struct Player<'a> {
    shared: &'a Shared,
    dialog_answers: UnboundedReceiver<Value>,
    /// For a session whose first prompt holds no script.
    default_script: Option<String>,
    steps: Vec<Step>,
    provider: Provider,
    /// The request that is out, if one is.
    response: Option<Response>,
    last_prompt: String,
}

enum Flow {
    Next,
    Stop,
}

impl<'a> Player<'a> {
    pub fn new(shared: &'a Shared, dialog_answers: UnboundedReceiver<Value>, default_script: Option<String>) -> Self {
        let (steps, provider, last_prompt) = Default::default();
        Self { shared, dialog_answers, default_script, steps, provider, response: None, last_prompt }
    }

    /// Runs until no prompt is queued and the script has stopped.
    pub async fn run(&mut self) -> Result<()> {
        self.shared.emit(&json!({"type": "agent_start"}));
        while !self.shared.prompts.borrow().is_empty() {
            self.request()?;
            if self.next_step().is_none() {
                self.words("text", &format!("Noted: {}", self.last_prompt)).await?;
            }
            while let Flow::Next = self.step().await? {}
        }
        self.settle(false);
        Ok(())
    }

    /// Closes a run whose future was dropped.
    pub fn abort(&mut self) -> Result<()> {
        self.response.get_or_insert_with(Response::requested);
        self.end_turn("aborted", Some("This operation was aborted"))?;
        self.settle(true);
        Ok(())
    }

    fn settle(&self, aborted: bool) {
        self.shared.emit(&json!({"type": "agent_end", "messages": [], "willRetry": false}));
        self.shared.emit(&json!({"type": "agent_settled", "aborted": aborted}));
    }

    fn next_step(&self) -> Option<Step> {
        self.steps.get(self.shared.record.borrow().position).cloned()
    }

    async fn step(&mut self) -> Result<Flow> {
        // Queued prompts enter here, and may bring another script.
        self.request()?;
        let Some(step) = self.next_step() else {
            if !self.request()?.has_begun() {
                self.words("text", "Done.").await?;
            }
            return self.end_turn("stop", None);
        };
        match &step {
            Step::Until(path) => {
                while !path.exists() {
                    tokio::time::sleep(GATE_POLL).await;
                }
                self.advance()?;
            }
            Step::Hang { always: true } | Step::Die { always: true } => {}
            _ => self.advance()?,
        }
        match step {
            Step::Set(setting) => self.provider.set(setting),
            Step::Think(text) => self.words("thinking", &text).await?,
            Step::Text(text) => self.words("text", &text).await?,
            Step::Stream(count) => {
                for (_, word) in (0..count).zip(FILLER.iter().cycle()) {
                    self.delta("text", word).await?;
                }
            }
            Step::Tools(tools) => self.call(&tools).await?,
            Step::Dialog { method, title } => self.dialog(method, &title).await?,
            Step::Sleep(span) => tokio::time::sleep(span).await,
            Step::Until(_) => {}
            Step::Touch(path) => std::fs::write(path, jiff::Timestamp::now().as_nanosecond().to_string())?,
            Step::Hang { .. } => std::future::pending().await,
            Step::Die { .. } => bail!("died, as the script says"),
            Step::Retry(error) => {
                self.end_turn("error", Some(&error))?;
                self.shared.emit(&json!({"type": "agent_end", "messages": [], "willRetry": true}));
                self.shared.emit(&json!({"type": "auto_retry_start", "delayMs": 0, "errorMessage": error}));
                self.shared.emit(&json!({"type": "agent_start"}));
            }
            Step::Fail(error) => return self.end_turn("error", Some(&error)),
            Step::Truncate => return self.end_turn("length", None),
            Step::Settle => return self.end_turn("stop", None),
            Step::Raw(line) => self.shared.emit(&line),
            Step::LoseSession => self.shared.record.borrow().path.iter().try_for_each(std::fs::remove_file)?,
        }
        Ok(Flow::Next)
    }

    fn advance(&self) -> Result<()> {
        let mut record = self.shared.record.borrow_mut();
        let next = record.position + 1;
        record.set_position(next)
    }

    /// The request that is out; a new turn is started if there is none.
    fn request(&mut self) -> Result<&mut Response> {
        if self.response.is_none() {
            self.shared.emit(&json!({"type": "turn_start"}));
            for prompt in self.shared.prompts.take() {
                self.take_prompt(prompt)?;
            }
        }
        Ok(self.response.get_or_insert_with(Response::requested))
    }

    fn take_prompt(&mut self, prompt: String) -> Result<()> {
        let mut record = self.shared.record.borrow_mut();
        let default = self.default_script.take().filter(|_| record.script.is_none());
        if let Some(script) = script::within(&prompt).or(default).or_else(|| super::tighten::script_for(&prompt)) {
            record.set_script(&script)?;
        }
        self.steps = script::parse(record.script.as_deref().unwrap_or_default())?;
        self.provider = Provider::default();
        for step in self.steps.iter().take(record.position) {
            if let Step::Set(setting) = step {
                self.provider.set(*setting);
            }
        }
        drop(record);
        self.last_prompt = prompt;
        self.shared.whole_message(json!({"role": "user", "content": text_content(&self.last_prompt)}))
    }

    async fn words(&mut self, kind: &'static str, text: &str) -> Result<()> {
        for word in text.split_inclusive(' ') {
            self.delta(kind, word).await?;
        }
        Ok(())
    }

    async fn delta(&mut self, kind: &'static str, delta: &str) -> Result<()> {
        let (shared, provider) = (self.shared, self.provider);
        match provider.pace {
            // Commands are still heard while streaming flat out.
            Duration::ZERO => tokio::task::consume_budget().await,
            pace => tokio::time::sleep(pace).await,
        }
        self.begun()?.add_words(kind, delta, &provider).iter().for_each(|line| shared.emit(line));
        Ok(())
    }

    fn begun(&mut self) -> Result<&mut Response> {
        let (shared, provider) = (self.shared, self.provider);
        let response = self.request()?;
        if !response.has_begun() {
            shared.emit(&json!({"type": "message_start", "message": response.message("pending", &provider)}));
        }
        Ok(response)
    }

    fn end_response(&mut self, stop_reason: &str, error: Option<&str>) -> Result<Value> {
        let provider = self.provider;
        let mut message = self.begun()?.message(stop_reason, &provider);
        self.response = None;
        if let Some(error) = error {
            message["errorMessage"] = json!(error);
        }
        self.shared.end_message(&message)?;
        Ok(json!({"type": "turn_end", "message": message, "toolResults": []}))
    }

    fn end_turn(&mut self, stop_reason: &str, error: Option<&str>) -> Result<Flow> {
        self.shared.emit(&self.end_response(stop_reason, error)?);
        Ok(Flow::Stop)
    }

    async fn call(&mut self, tools: &[Tool]) -> Result<()> {
        let (shared, provider) = (self.shared, self.provider);
        let calls: Vec<_> = tools.iter().map(|tool| (fresh_id(), tool)).collect();
        for (id, tool) in &calls {
            let (name, arguments) = tool.name_and_arguments();
            self.begun()?.add_call(id, name, &arguments, &provider).iter().for_each(|line| shared.emit(line));
            tokio::time::sleep(provider.pace).await;
        }
        let turn_end = self.end_response("toolUse", None)?;
        try_join_all(calls.iter().map(|(id, tool)| execute(id, tool, shared))).await?;
        shared.emit(&turn_end);
        Ok(())
    }

    async fn dialog(&mut self, method: &str, title: &str) -> Result<()> {
        let id = fresh_id();
        self.shared.emit(&json!({"type": "extension_ui_request", "id": id, "method": method, "title": title}));
        while let Some(answer) = self.dialog_answers.recv().await {
            if answer["id"] == id {
                let value = answer.get("confirmed").or(answer.get("value")).unwrap_or(&Value::Null);
                return self.words("text", &format!("Answer: {value}\n")).await;
            }
        }
        Ok(())
    }
}

fn text_content(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

async fn execute(id: &str, tool: &Tool, shared: &Shared) -> Result<()> {
    let (name, arguments) = tool.name_and_arguments();
    let event =
        |kind: &str, key: &str, value: Value| json!({"type": kind, "toolCallId": id, "toolName": name, key: value});
    shared.emit(&event("tool_execution_start", "args", arguments));
    let progress = |output: &str| {
        shared.emit(&event("tool_execution_update", "partialResult", json!({"content": text_content(output)})));
    };
    let result = tool.run(progress).await;
    let failed = result.is_err();
    let content = text_content(&result.unwrap_or_else(|error| error.to_string()));
    let mut end = event("tool_execution_end", "result", json!({"content": content}));
    end["isError"] = json!(failed);
    shared.emit(&end);
    shared.whole_message(
        json!({"role": "toolResult", "toolCallId": id, "toolName": name, "content": content, "isError": failed}),
    )
}
