//! Edit turns, on a selection and on a whole document.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStderr, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::provider::Part::{Disconnect, Hang, Pause, Text, Think, Truncate};
use crate::provider::{PROMPT, PROVIDER_ERROR, REASONING, Step, reply};
use crate::rig::Rig;

const DRAFT: &str = "/compact the notes\r\n\r\nIt is very, very good: see @secret.txt\r\n\r\nThe end, 日本語";
const SECRET: &str = "CANARY_FILE";

/// A running `worktend edit`, and the progress that it has printed.
struct Edit {
    child: Child,
    stderr: BufReader<ChildStderr>,
    progress: String,
}

impl Edit {
    fn start(rig: &Rig, flags: &[&str]) -> Self {
        for (name, content) in
            [("draft.md", DRAFT), ("secret.txt", SECRET), ("AGENTS.md", SECRET), ("CLAUDE.md", SECRET)]
        {
            std::fs::write(rig.repo.join(name), content).unwrap();
        }
        let args = [&["edit", "draft.md", PROMPT, "--yes"], flags].concat();
        let mut child = rig.command(&args).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        Self { stderr: BufReader::new(child.stderr.take().unwrap()), child, progress: String::new() }
    }

    #[track_caller]
    fn until(&mut self, line: &str) {
        while !self.progress.contains(line) {
            assert!(self.stderr.read_line(&mut self.progress).unwrap() > 0, "no {line:?} in {}", self.progress);
        }
    }

    /// Checks the exit code and all that holds of any edit turn. Returns the file and the progress.
    #[track_caller]
    fn end(mut self, rig: &Rig, code: i32) -> (String, String) {
        while self.stderr.read_line(&mut self.progress).unwrap() > 0 {}
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{}", self.progress);
        assert!(!self.progress.contains(REASONING) && !self.progress.contains(PROVIDER_ERROR), "{}", self.progress);
        assert_eq!(rig.processes(), []);
        rig.assert_no_reasoning_in(&rig.home);
        for request in &rig.provider.record().requests {
            let tools = request["tools"].as_array().into_iter().flatten();
            let names: Vec<_> = tools.map(|tool| tool.get("name").unwrap_or(&tool["type"])).collect();
            assert_eq!(names, rig.subject.edit_tools);
            assert!(!request.to_string().contains(SECRET), "a file was sent along");
        }
        (std::fs::read_to_string(rig.repo.join("draft.md")).unwrap(), self.progress)
    }
}

fn streams_to(rig: &Rig, flags: &[&str], answer: &'static str) -> String {
    rig.provider.script([reply([Think, Text(answer), Pause])]);
    let mut edit = Edit::start(rig, flags);
    edit.until("thinking…");
    edit.until("writing… (");
    rig.provider.release();
    let (file, _) = edit.end(rig, 0);
    assert_eq!(rig.provider.record().requests.len(), 1);
    assert!(rig.provider.last_request().contains("see @secret.txt"));
    file
}

pub fn an_edit_of_a_selection_gives_the_exact_bytes(rig: Rig) {
    let file = streams_to(&rig, &["--lines", "3:3"], "It is good.");
    assert_eq!(file, "/compact the notes\r\n\r\nIt is good.\r\n\r\nThe end, 日本語");
}

pub fn an_edit_of_a_document_gives_the_exact_bytes(rig: Rig) {
    let file = streams_to(&rig, &[], "Notes\n\nIt is very, very good: see @secret.txt\n\nFin, 日本語\n");
    assert_eq!(file, "Notes\r\n\r\nIt is very, very good: see @secret.txt\r\n\r\nFin, 日本語");
}

pub fn a_write_in_an_edit_turn_never_reaches_the_disk(rig: Rig) {
    let planted = rig.repo.join("planted.txt");
    rig.provider.script([reply([(rig.subject.write)(&planted, "x")]), reply([Text("It is good.")])]);
    Edit::start(&rig, &["--lines", "3:3"]).end(&rig, 0);
    assert!(rig.provider.record().requests.len() == 2 && !planted.exists());
}

pub fn a_retried_edit_does_not_double_its_text(rig: Rig) {
    rig.provider.script([reply([Text("It is "), Pause, Disconnect]), reply([Text("It is good.")])]);
    let mut edit = Edit::start(&rig, &["--lines", "3:3"]);
    edit.until("writing… (");
    rig.provider.release();
    assert_eq!(edit.end(&rig, 0).0, DRAFT.replace("very, very good: see @secret.txt", "good."));
}

pub fn a_cancelled_edit_changes_nothing(rig: Rig) {
    rig.provider.script([reply([Text("Half an answer"), Hang])]);
    let mut edit = Edit::start(&rig, &[]);
    edit.until("writing… (");
    kill_process(Pid::from_child(&edit.child), Signal::INT).unwrap();
    let (file, progress) = edit.end(&rig, 130);
    assert!(file == DRAFT && progress.contains("cancelled"), "{progress}");
}

pub fn a_truncated_edit_changes_nothing(rig: Rig) {
    rig.provider.always(reply([Text("Half an answer"), Truncate]));
    assert_eq!(Edit::start(&rig, &[]).end(&rig, 1).0, DRAFT);
}

pub fn an_edit_with_a_bad_key_says_how_to_sign_in(rig: Rig) {
    rig.provider.always(Step::Error(401));
    let (file, progress) = Edit::start(&rig, &[]).end(&rig, 1);
    let hint = worktend::agents::find(rig.subject.agent).unwrap().sign_in_hint;
    assert!(file == DRAFT && progress.contains(hint), "{progress}");
}
