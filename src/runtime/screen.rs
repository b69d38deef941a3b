//! The task screen: waits for input, the doorbell, a finished job or a deadline, and for nothing else.

use std::ops::ControlFlow;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::{Engine, Terminal, block_on, editor, jobs, theme_from_environment};
use crate::agents::AGENTS;
use crate::config::Settings;
use crate::evidence::{SafeText, TaskId};
use crate::model::{Choices, Command, Job, Model, Msg, Problem, Purpose, Setup};
use crate::platform::{self, Marker};
use crate::review::Step;
use crate::store::Doorbell;
use crate::subscriptions::Feed;
use crate::tasks::Context;

const STOP_GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub all: bool,
    pub select: Option<TaskId>,
    /// A notice that stays at the top of the screen.
    pub banner: Option<String>,
}

/// Returns when the user quits or the terminal goes away.
pub fn open(context: Context, options: Options) -> Result<()> {
    // The bell is in place before the first read, so that no change falls between the two.
    let bell = Doorbell::for_viewer(&context.home)?;
    block_on(async {
        let model = first_model(&context, options)?;
        let terminal = Terminal::enter()?;
        let mut feed = Feed::new(&context.home, context.repo_path());
        if model.setup.watch_sessions {
            feed.watch_sessions();
        }
        let engine = Engine::start(Model { size: terminal.size(), ..model }, feed)?;
        let (outbox, inbox) = mpsc::unbounded_channel();
        let mut screen = Screen { context, terminal, engine, jobs: JoinSet::new(), outbox, verifying: Arc::default() };
        let closed = screen.run(&bell, inbox).await;
        screen.stop_verifying().and(closed)
    })
}

pub fn first_model(context: &Context, Options { all, select, banner }: Options) -> Result<Model> {
    let (settings, now) = (Settings::load_for_viewing(&context.home, context.settings_folder())?, platform::now());
    let installed = |name| settings.installed_agent(name).ok().map(|installed| installed.agent.name);
    let choices = Choices { agent: installed(None), ..Choices::default() };
    let setup = Setup {
        agents: AGENTS.iter().filter_map(|agent| installed(Some(agent.name))).collect(),
        repo: context.repo_path().map(|repo| SafeText::label(&repo.file_name().unwrap_or_default().to_string_lossy())),
        banner: banner.map(|banner| SafeText::new(&banner.replace('\n', " "))),
        theme: theme_from_environment(),
        reduced_motion: settings.reduced_motion,
        notify: settings.notify,
        watch_sessions: settings.watch_sessions,
        opened: now,
    };
    let mut model = Model { all: all || setup.repo.is_none(), setup, choices, now, ..Model::default() };
    select.into_iter().for_each(|id| model.list.select(id));
    Ok(model)
}

struct Screen {
    context: Context,
    terminal: Terminal,
    engine: Engine<Feed>,
    /// A job that is under way when the screen closes is left to finish.
    jobs: JoinSet<Msg>,
    outbox: mpsc::UnboundedSender<Msg>,
    /// The processes of the verify commands that merges have started.
    verifying: Arc<Mutex<Vec<Marker>>>,
}

impl Screen {
    async fn run(&mut self, bell: &Doorbell, mut inbox: mpsc::UnboundedReceiver<Msg>) -> Result<()> {
        let (mut ringing, mut ring) = (pipe::Receiver::from_owned_fd(bell.as_fd().try_clone_to_owned()?)?, [0]);
        loop {
            if let Some(frame) = self.engine.frame(platform::now())? {
                self.terminal.paint(frame.canvas)?;
            }
            while let Some(command) = self.engine.next_command() {
                if self.carry_out(command)?.is_break() {
                    return Ok(());
                }
            }
            let wait = self.engine.wait(platform::now());
            tokio::select! {
                event = self.terminal.next() => match event {
                    Some(event) => self.engine.input(Msg::Terminal(event))?,
                    None => return Ok(()),
                },
                rung = ringing.read(&mut ring), if self.engine.pace.listens() => {
                    rung?;
                    bell.silence();
                    self.engine.pace.bell_rang();
                }
                Some(finished) = self.jobs.join_next() => self.engine.input(finished?)?,
                Some(news) = inbox.recv() => self.engine.announce(news)?,
                () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            }
        }
    }

    fn carry_out(&mut self, command: Command) -> Result<ControlFlow<()>> {
        match command {
            Command::Run(purpose, job) => self.run_job(purpose, job)?,
            Command::Survey(survey) => {
                let (context, outbox) = (self.context.clone(), self.outbox.clone());
                // Nobody waits for it at the end: it only reads.
                std::thread::spawn(move || outbox.send(Msg::Surveyed(jobs::survey(&context, survey))).is_ok());
            }
            Command::OpenEditor(text) => {
                let home = self.context.home.clone();
                let written = || editor::write_in(&editor::usual_editor(), &home, "message.md", &text);
                self.lend_terminal(|| Msg::EditorClosed(written().map_err(Problem::from)))?;
            }
            Command::Notify(text) => self.terminal.notify(&text)?,
            Command::Copy(text) => self.terminal.copy(&text)?,
            Command::CaptureMouse(on) => self.terminal.set_mouse(on)?,
            Command::Quit => return Ok(ControlFlow::Break(())),
        }
        Ok(ControlFlow::Continue(()))
    }

    fn run_job(&mut self, purpose: Purpose, job: Job) -> Result<()> {
        let (context, outbox, verifying) = (self.context.clone(), self.outbox.clone(), Arc::clone(&self.verifying));
        let mut step = move |Step::Verifying { processes, .. }| {
            verifying.lock().unwrap_or_else(PoisonError::into_inner).push(processes);
            let _ = outbox.send(Msg::Verifying);
        };
        let takes_terminal = job.takes_terminal();
        let run = move || Msg::Finished(purpose, jobs::run(&context, job, &mut step).map_err(Problem::from));
        if takes_terminal {
            return self.lend_terminal(run);
        }
        self.jobs.spawn_blocking(run);
        Ok(())
    }

    /// A verify command can run for an hour, and the closed screen would wait for it unseen.
    fn stop_verifying(self) -> Result<()> {
        drop(self.terminal);
        let markers = std::mem::take(&mut *self.verifying.lock().unwrap_or_else(PoisonError::into_inner));
        for marker in markers.iter().filter(|_| !self.jobs.is_empty()) {
            let settings = Settings::load_for_viewing(&self.context.home, self.context.settings_folder())?;
            platform::fence(marker, &settings.spare_processes, STOP_GRACE)?;
        }
        Ok(())
    }

    fn lend_terminal(&mut self, other: impl FnOnce() -> Msg) -> Result<()> {
        let outcome = self.terminal.suspended(other)?;
        self.engine.input(Msg::Terminal(self.terminal.resized()))?;
        self.engine.input(outcome)
    }
}
