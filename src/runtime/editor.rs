//! Writing a text in the user's own editor.

use anyhow::{Context as _, Result};

use crate::error::user_error;
use crate::home::Home;

pub fn usual_editor() -> String {
    let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    set("VISUAL").or_else(|| set("EDITOR")).unwrap_or_else(|| "vi".to_owned())
}

/// As in git, `editor` is a shell command, so that it can carry flags. It tells the kind of text by `file_name`.
pub fn write_in(editor: &str, home: &Home, file_name: &str, text: &str) -> Result<String> {
    let folder = home.scratch("editor-")?;
    let file = folder.path().join(file_name);
    std::fs::write(&file, text)?;
    let script = format!("{editor} \"$1\"");
    let status = std::process::Command::new("/bin/sh").args(["-c", &script, "sh"]).arg(&file).status()?;
    if !status.success() {
        let cause = format!("the editor `{editor}` failed ({status})");
        return Err(user_error(cause, "Nothing was changed. Check $VISUAL and $EDITOR."));
    }
    let saved = std::fs::read_to_string(&file).context("cannot read what the editor saved")?;
    Ok(saved.trim_start_matches('\u{feff}').trim_end().replace("\r\n", "\n"))
}
