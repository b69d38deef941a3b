//! The script language: a step a line. Blank lines and lines that start with `#` are skipped.
//!
//! In a prompt, the script is what follows a line `#script`, up to a line `#end` if there is one.
//! An argument is a word, the last one is the rest of the line, and any may be a JSON string.
//!
//! | Step | Does |
//! |---|---|
//! | `think [TEXT]`, `text TEXT` | Streams reasoning or the answer, a delta a word |
//! | `stream N` | Streams N deltas of filler |
//! | `write PATH TEXT`, `edit PATH OLD NEW`, `read PATH` | Ends the response with a real tool call |
//! | `bash COMMAND`, `bash-within SECS COMMAND` | The same, with a command in a session of its own |
//! | `and TOOL...` | Runs this tool at the same time as the one before |
//! | `ask TEXT` | Runs `worktend ask TEXT`, then settles |
//! | `confirm TEXT`, `input TEXT` | Opens a dialog, then streams `Answer: ` and its value |
//! | `sleep MS`, `until PATH` | Is silent for a time, or until the file exists |
//! | `touch PATH` | Writes the Unix time in nanoseconds to a file, with no event |
//! | `hang [always]`, `die [always]` | Goes silent, or exits. With `always`, again after each resume |
//! | `retry STATUS [TEXT]` | Fails one response and tries again |
//! | `fail STATUS [TEXT]`, `truncate`, `settle` | Ends the run with an error, at the length limit, or well |
//! | `raw LINE` | Prints the line as it is |
//! | `lose-session` | Deletes the session file |
//! | `pace MS` | Sets the gap before each delta (0: flat out) |
//! | `usage IN OUT [READ WRITE]` | Sets each response's tokens (100 20). `usage none` reports zeros |
//! | `price list\|none` | Sets whether tokens cost 3, 15, 0.30 and 3.75 USD a million (`list`) |
//! | `counts final\|running` | With `running`, each delta adds an output token and reports the count |
//!
//! The next prompt, in this process or in one that resumes the session, goes on after the last step
//! that was begun; only an unfinished `until` is repeated. A prompt that holds a script replaces the
//! old one. With no step left, a prompt is answered with `Noted: ` and its text. An edit turn
//! with no script at all gets its text back with the filler words cut.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::tools::Tool;
use crate::evidence::Tokens;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Set(Setting),
    Think(String),
    Text(String),
    Stream(u64),
    Tools(Vec<Tool>),
    Dialog { method: &'static str, title: String },
    Sleep(Duration),
    Until(PathBuf),
    Touch(PathBuf),
    Hang { always: bool },
    Die { always: bool },
    Retry(String),
    Fail(String),
    Truncate,
    Settle,
    Raw(String),
    LoseSession,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    Pace(Duration),
    Usage(Tokens),
    Priced(bool),
    RunningCounts(bool),
}

pub fn within(prompt: &str) -> Option<String> {
    let mut lines = prompt.lines();
    lines.find(|line| line.trim() == "#script")?;
    Some(lines.take_while(|line| line.trim() != "#end").collect::<Vec<_>>().join("\n"))
}

pub fn parse(script: &str) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for (index, line) in script.trim_start_matches('\u{feff}').lines().map(str::trim).enumerate() {
        if !line.is_empty() && !line.starts_with('#') {
            add_step(&mut Arguments(line), &mut steps).with_context(|| format!("script line {}", index + 1))?;
        }
    }
    Ok(steps)
}

fn add_step(line: &mut Arguments, steps: &mut Vec<Step>) -> Result<()> {
    let step = match line.word()?.as_str() {
        "think" if line.0.is_empty() => Step::Think("Weighing the options".into()),
        "think" => Step::Think(line.rest()),
        "text" => Step::Text(line.rest()),
        "stream" => Step::Stream(line.number()?),
        "and" => {
            let Some(Step::Tools(tools)) = steps.last_mut() else { bail!("`and` must follow a tool") };
            tools.push(tool(&line.word()?, line)?);
            return Ok(());
        }
        "ask" => {
            let command = shell_words::join(["worktend", "ask", &line.rest()]);
            steps.push(Step::Tools(vec![Tool::Bash { command, timeout: None }]));
            steps.push(Step::Text("I have asked, and will go on with your answer.".into()));
            Step::Settle
        }
        "confirm" => Step::Dialog { method: "confirm", title: line.rest() },
        "input" => Step::Dialog { method: "input", title: line.rest() },
        "sleep" => Step::Sleep(Duration::from_millis(line.number()?)),
        "until" => Step::Until(line.rest().into()),
        "touch" => Step::Touch(line.rest().into()),
        "hang" => Step::Hang { always: line.either("", "always")? },
        "die" => Step::Die { always: line.either("", "always")? },
        "retry" => Step::Retry(format!("{} {}", line.number::<u16>()?, line.rest())),
        "fail" => Step::Fail(format!("{} {}", line.number::<u16>()?, line.rest())),
        "truncate" => Step::Truncate,
        "settle" => Step::Settle,
        "raw" => Step::Raw(line.rest()),
        "lose-session" => Step::LoseSession,
        "pace" => Step::Set(Setting::Pace(Duration::from_millis(line.number()?))),
        "usage" if line.0 == "none" => Step::Set(Setting::Usage(Tokens::default())),
        "usage" => {
            let (input, output) = (line.number()?, line.number()?);
            let (cache_read, cache_write) = if line.0.is_empty() { (0, 0) } else { (line.number()?, line.number()?) };
            Step::Set(Setting::Usage(Tokens { input, output, cache_read, cache_write }))
        }
        "price" => Step::Set(Setting::Priced(line.either("none", "list")?)),
        "counts" => Step::Set(Setting::RunningCounts(line.either("final", "running")?)),
        name => Step::Tools(vec![tool(name, line)?]),
    };
    steps.push(step);
    Ok(())
}

fn tool(name: &str, line: &mut Arguments) -> Result<Tool> {
    Ok(match name {
        "write" => Tool::Write { path: line.word()?, content: line.rest() },
        "edit" => Tool::Edit { path: line.word()?, old: line.word()?, new: line.rest() },
        "read" => Tool::Read { path: line.rest() },
        "bash" => Tool::Bash { timeout: None, command: line.rest() },
        "bash-within" => Tool::Bash { timeout: Some(line.number()?), command: line.rest() },
        _ => bail!("unknown step {name:?}"),
    })
}

struct Arguments<'a>(&'a str);

impl Arguments<'_> {
    fn word(&mut self) -> Result<String> {
        let (word, end) = if self.0.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(self.0).into_iter();
            (strings.next().context("an argument is missing")??, strings.byte_offset())
        } else {
            let word = self.0.split_whitespace().next().context("an argument is missing")?;
            (word.to_owned(), word.len())
        };
        self.0 = self.0[end..].trim_start();
        Ok(word)
    }

    fn number<T: FromStr>(&mut self) -> Result<T> {
        let word = self.word()?;
        word.parse().ok().with_context(|| format!("{word:?} is not a whole number in range"))
    }

    fn rest(&self) -> String {
        serde_json::from_str(self.0).unwrap_or_else(|_| self.0.to_owned())
    }

    fn either(&self, off: &str, on: &str) -> Result<bool> {
        anyhow::ensure!([off, on].contains(&self.0), "expected {off:?} or {on:?}");
        Ok(self.0 == on)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_in_a_prompt_takes_words_rests_and_json_strings() {
        let prompt = "Fix it\r\n#script\r\nwrite \"a b\" \"x\\n\"\r\n\r\nand bash echo \"a\" b\r\n#end\r\nThanks";
        let write = Tool::Write { path: "a b".into(), content: "x\n".into() };
        let bash = Tool::Bash { command: "echo \"a\" b".into(), timeout: None };
        assert_eq!(parse(&within(prompt).unwrap()).unwrap(), [Step::Tools(vec![write, bash])]);
        assert_eq!(within("text but no script"), None);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (script, error) in [
            ("think\njump", "script line 2: unknown step \"jump\""),
            ("sleep soon", "script line 1: \"soon\" is not a whole number in range"),
            ("and read a", "script line 1: `and` must follow a tool"),
        ] {
            assert_eq!(format!("{:#}", parse(script).unwrap_err()), error);
        }
    }
}
