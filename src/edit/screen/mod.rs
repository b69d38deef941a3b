//! The edit screen: a small program of its own, whose loop waits for input, the turn or a frame, and nothing else.

mod input;
mod keys;
mod layout;
mod model;
mod sheet;
#[cfg(test)]
mod tests;
mod tracked;
mod update;
mod view;

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;

use self::model::{Command, Model, Msg, Stage};
use super::{Cancel, Edit, Editor, Outcome, Progress, Request, Shelf, Standing};
use crate::model::Problem;
use crate::platform;
use crate::runtime::{Terminal, block_on, theme_from_environment};
use crate::subscriptions::{Ages, Pace};

/// A turn to begin with.
pub struct Opening {
    pub editor: Editor,
    pub request: Request,
    pub reveal_output: bool,
}

/// How things stood when the user left.
pub struct Closing {
    pub tally: String,
    pub any_open: bool,
    /// The newest turn, if it proposed nothing.
    pub fruitless: Option<Result<Outcome, Problem>>,
}

/// Returns when the user quits or the terminal goes away. No turn outlives it.
pub fn open(shelf: Shelf, edits: Vec<Edit>, opening: Option<Opening>) -> Result<Closing> {
    block_on(async {
        let terminal = Terminal::enter()?;
        let reveal_output = opening.as_ref().is_some_and(|opening| opening.reveal_output);
        let model = Model { size: terminal.size(), theme: theme_from_environment(), reveal_output, ..Model::default() };
        let (reporter, news) = unbounded_channel();
        let (pace, turn, cancel) = (Pace::default(), JoinSet::new(), Arc::new(Cancel::new()?));
        let mut screen =
            Screen { terminal, model, pace, shelf, editor: None, turn, cancel, reporter, news, done: false };
        screen.input(Msg::Loaded(edits));
        if let Some(Opening { editor, request, .. }) = opening {
            screen.editor = Some(editor);
            let started = screen.start(request)?;
            screen.input(started);
        }
        let ran = screen.run().await;
        screen.cancel.raise();
        screen.turn.join_next().await;
        ran.map(|()| closing(screen.model))
    })
}

fn closing(model: Model) -> Closing {
    let (tally, any_open) = (view::tally(&model), model.count(Standing::Open) > 0);
    let fruitless = model.turn.and_then(|turn| match turn.stage {
        Stage::Proposed => None,
        Stage::Running | Stage::Cancelling { .. } => Some(Ok(Outcome::Cancelled)),
        Stage::Fruitless(outcome) => Some(Ok(*outcome)),
        Stage::Failed(problem) => Some(Err(problem)),
    });
    Closing { tally, any_open, fruitless }
}

struct Screen {
    terminal: Terminal,
    model: Model,
    pace: Pace,
    shelf: Shelf,
    editor: Option<Editor>,
    /// Holds one turn at most.
    turn: JoinSet<Result<Outcome>>,
    cancel: Arc<Cancel>,
    reporter: UnboundedSender<Progress>,
    news: UnboundedReceiver<Progress>,
    done: bool,
}

impl Screen {
    async fn run(&mut self) -> Result<()> {
        while !self.done {
            let now = platform::now();
            let due = self.pace.take_due(now, Ages::Never);
            if due.news {
                self.take_news();
            }
            if due.news || due.input {
                self.terminal.paint(view::view(&self.model))?;
                self.pace.painted(now, due.news);
            }
            let wait = self.pace.wait(platform::now(), Ages::Never);
            tokio::select! {
                event = self.terminal.next() => match event {
                    Some(event) => self.input(Msg::Terminal(event)),
                    None => break,
                },
                Some(progress) = self.news.recv(), if self.pace.listens() => {
                    self.apply(Msg::Progressed(progress));
                    self.pace.bell_rang();
                }
                Some(finished) = self.turn.join_next() => {
                    self.take_news();
                    self.input(Msg::Finished(finished?.map_err(Problem::from)));
                }
                () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            }
        }
        Ok(())
    }

    /// Only what waits now, so that a flood cannot keep the keys from being read.
    fn take_news(&mut self) {
        for _ in 0..self.news.len() {
            self.news.try_recv().into_iter().for_each(|progress| self.apply(Msg::Progressed(progress)));
        }
    }

    fn input(&mut self, msg: Msg) {
        self.apply(msg);
        self.pace.input_arrived();
    }

    /// A command is carried out before the next key is read, so that the key acts on its result.
    fn apply(&mut self, msg: Msg) {
        let command;
        (self.model, command) = update::update(std::mem::take(&mut self.model), msg);
        if let Some(result) = command.and_then(|command| self.carry_out(command).transpose()) {
            self.apply(result.unwrap_or_else(|error| Msg::Failed(error.into())));
        }
    }

    fn carry_out(&mut self, command: Command) -> Result<Option<Msg>> {
        match command {
            Command::Again(instruction) => {
                let Some(turn) = &self.model.turn else { return Ok(None) };
                let its_edit = self.model.edits.last().filter(|_| turn.stage == Stage::Proposed);
                return self.start(turn.request.again(its_edit, instruction)?).map(Some);
            }
            Command::Cancel => self.cancel.raise(),
            Command::Keep(edit) => self.shelf.keep(&self.model.edits[edit])?,
            Command::Decide(edit, asked) => {
                let done = self.shelf.decide(&mut self.model.edits[edit].clone(), asked.clone())?;
                return Ok(Some(Msg::Decided { edit, asked, done }));
            }
            Command::Quit => self.done = true,
        }
        Ok(None)
    }

    fn start(&mut self, request: Request) -> Result<Msg> {
        let editor = self.editor.clone().ok_or_else(|| anyhow::anyhow!("this screen has no agent"))?;
        self.cancel = Arc::new(Cancel::new()?);
        let (own, cancel, reporter) = (request.clone(), Arc::clone(&self.cancel), self.reporter.clone());
        self.turn.spawn_blocking(move || editor.run(own, &cancel, &mut |progress| drop(reporter.send(progress))));
        Ok(Msg::Started(request))
    }
}
