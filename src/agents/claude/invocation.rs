use crate::agents::{ASK_COMMAND, Invocation, Launch, Purpose};

const STREAM_FLAGS: &str = "-p --output-format stream-json --verbose --include-partial-messages \
    --input-format stream-json";
/// The mode is not part of a session, so a resume needs it again.
const TASK_FLAGS: &str = "--permission-prompt-tool stdio --permission-mode acceptEdits";
const EDIT_FLAGS: &str = "--tools= --safe-mode --strict-mcp-config --disable-slash-commands \
    --no-session-persistence --max-turns 1";
const BACKGROUND_NOTE: &str = "Stop your background commands before you finish: the task stays open while one runs.";

pub fn invocation(launch: &Launch) -> Invocation {
    let words = |flags: &'static str| flags.split(' ').map(String::from);
    let mut args: Vec<String> = words(STREAM_FLAGS).collect();
    let mut env = vec!["CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS"];
    // Values follow `=`, so that none is read as a flag and no list swallows the user's own arguments.
    args.extend(launch.model.iter().map(|model| format!("--model={model}")));
    match &launch.purpose {
        Purpose::Task { resume, briefing, allowed_commands, mailbox } => {
            args.extend(words(TASK_FLAGS));
            args.push(format!("--append-system-prompt={briefing} {BACKGROUND_NOTE}"));
            args.push(format!("--add-dir={}", mailbox.display()));
            // Claude Code's own rule knows that `worktend ask x; rm y` is two commands.
            if allowed_commands.iter().any(|command| command == ASK_COMMAND) {
                args.push(format!("--allowedTools=Bash({ASK_COMMAND} *)"));
            }
            args.push(match resume {
                Some(session) => format!("--resume={}", session.id),
                None => format!("--session-id={}", launch.unique),
            });
        }
        Purpose::Edit { system_prompt } => {
            args.extend(words(EDIT_FLAGS));
            args.push(format!("--system-prompt={system_prompt}"));
            // Otherwise `@name` in the text would send that file to the provider.
            env.push("CLAUDE_CODE_DISABLE_ATTACHMENTS");
        }
    }
    Invocation { args, env: env.into_iter().map(|name| (name.into(), "1".into())).collect(), files: Vec::new() }
}
