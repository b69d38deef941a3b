//! `edit -`. An editor replaces its selection with what is printed, so short of success that is the input.

use std::io::{IsTerminal, Read, Write, stderr, stdin, stdout};
use std::process::ExitCode;

use anyhow::Result;
use rustix::fs::{FileType, fstat};
use rustix::stdio::dup2_stderr;
use rustix::termios::{LocalModes, tcgetattr};

use super::{Args, Meter, print, say, surroundings};
use crate::cli::exit;
use crate::edit::{Cancel, Content, Outcome, Request, over_the_limit};
use crate::error::user_error;
use crate::home::{Home, open_private};

pub fn run(args: &Args) -> Result<ExitCode> {
    keep_messages_out_of_the_text()?;
    let mut input = Vec::new();
    stdin().take(args.most_bytes().saturating_add(1)).read_to_end(&mut input)?;
    if input.len() as u64 > args.most_bytes() {
        // Said first, since the rest may be long in coming.
        let failure = exit::report(&over_the_limit());
        let _ = pass_on(input.as_slice().chain(stdin()));
        return Ok(failure);
    }
    match rewrite(args, &input) {
        Ok((content, Outcome::Proposed(edit))) => {
            print(content.encode(&edit.replacement()).as_bytes()).map(|()| ExitCode::SUCCESS)
        }
        Ok((_, outcome)) => {
            print(&input)?;
            // Some editors show stderr in place of the text whatever the exit code.
            if outcome != Outcome::Unchanged || stderr().is_terminal() {
                say(&outcome.notice());
            }
            Ok(outcome.exit_code().into())
        }
        Err(error) => print(&input).and(Err(error)),
    }
}

/// For a command line that cannot be parsed.
pub fn hand_input_back() -> Result<()> {
    keep_messages_out_of_the_text()?;
    pass_on(stdin())
}

/// Without holding it in memory. A terminal at either end is no editor.
fn pass_on(mut input: impl Read) -> Result<()> {
    if !stdin().is_terminal() && !stdout().is_terminal() {
        std::io::copy(&mut input, &mut stdout())?;
    }
    Ok(stdout().flush()?)
}

fn rewrite(args: &Args, input: &[u8]) -> Result<(Content, Outcome)> {
    let cancel = Cancel::on_signals()?;
    if args.diff {
        return Err(user_error("`--diff` needs a file to name in the patch", "Give a file in place of `-`."));
    }
    let content = Content::decode(input.to_vec(), "the input")?;
    let selection = args.lines.map_or(Ok(0..content.text.len()), |lines| content.select(lines))?;
    let request = Request::new(Default::default(), content.text.clone(), Some(selection), args.instruction.clone())?;
    let (context, settings) = surroundings()?;
    let meter = if stderr().is_terminal() { Meter::on_stderr() } else { Meter::silent() };
    Ok((content, meter.follow(&args.editor(&context.home, &settings)?, request, &cancel)?))
}

/// Vim sends stdout and stderr to one file, and all of that into the buffer. Messages then go to the terminal.
/// Helix puts a failure's stderr into the buffer and keeps the screen meanwhile, so there they go to a log.
fn keep_messages_out_of_the_text() -> Result<()> {
    if stderr().is_terminal() {
        return Ok(());
    }
    let (out, err) = (fstat(stdout())?, fstat(stderr())?);
    let open = |path| std::fs::File::options().write(true).open(path);
    let is_raw = |terminal| tcgetattr(terminal).is_ok_and(|modes| !modes.local_modes.contains(LocalModes::ICANON));
    let log = || {
        Home::find().and_then(|home| open_private(&home.root.join("logs/filter.log"))).or_else(|_| open("/dev/null"))
    };
    if (out.st_dev, out.st_ino) == (err.st_dev, err.st_ino) {
        dup2_stderr(open("/dev/tty").or_else(|_| log())?)?;
    } else if FileType::from_raw_mode(err.st_mode) == FileType::Fifo && open("/dev/tty").is_ok_and(is_raw) {
        dup2_stderr(log()?)?;
    }
    Ok(())
}
