//! Writing a text in the user's own editor.

use anyhow::{Context, Result};

use crate::error::user_error;
use crate::home::Home;

pub fn edit(home: &Home, text: &str) -> Result<String> {
    let named =
        ["VISUAL", "EDITOR"].into_iter().find_map(|name| std::env::var(name).ok().filter(|set| !set.is_empty()));
    let editor = named.unwrap_or_else(|| "vi".to_owned());
    let file = tempfile::Builder::new().prefix("message-").suffix(".md").tempfile_in(home.run(""))?;
    std::fs::write(&file, text)?;
    // As in git, the setting is a shell command, so that it can carry flags.
    let status = std::process::Command::new("sh")
        .arg("-c")
        .arg(format!("{editor} \"$1\""))
        .arg("sh")
        .arg(file.path())
        .status()?;
    if !status.success() {
        return Err(user_error(
            format!("the editor `{editor}` failed ({status})"),
            "Your text is as it was. Check $VISUAL and $EDITOR.",
        ));
    }
    let saved = std::fs::read_to_string(&file).context("cannot read what the editor saved")?;
    Ok(saved.trim_start_matches('\u{feff}').trim_end().replace("\r\n", "\n"))
}
