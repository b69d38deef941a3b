//! Choosing what an edit turn works on: a file, its lines, and an instruction.

use super::dialogs::{close, open};
use crate::model::{Command, Dialog, Job, Matter, Model, Pick, Purpose, TextInput, Tone, has_words};

const MOST_MATCHES: usize = 500;

pub fn begin(model: &mut Model) -> Command {
    let mut dialog = Dialog::new(Purpose::ChooseFile, "Edit which file?", Vec::new());
    dialog.pick = Some(Pick::default());
    open(model, dialog);
    Command::Run(Purpose::ChooseFile, Job::ListFiles)
}

/// Lists the files whose path holds every typed word.
pub fn match_files(dialog: &mut Dialog) {
    let (Matter::Files(files), Some(input)) = (&dialog.matter, &dialog.input) else { return };
    let typed = input.text().to_lowercase();
    let matches = files
        .iter()
        .filter(|path| has_words(&[path], &typed))
        .take(MOST_MATCHES)
        .map(|path| Tone::Plain.says(path))
        .collect();
    dialog.set_problem(Vec::new());
    dialog.set_body(matches);
    dialog.pick = Some(Pick::default());
}

/// The picked file, or else what was typed, which may be a path that the list leaves out.
pub fn chosen_file(dialog: &Dialog) -> Option<String> {
    let picked = dialog.body().get(dialog.pick?.at).map(|row| row.text.as_str());
    picked.or(dialog.input.as_ref().map(TextInput::text)).filter(|path| !path.is_empty()).map(str::to_owned)
}

pub fn choose_lines(model: &mut Model, file: String, text: &str) {
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    let body = lines.map(|(number, line): (u32, _)| Tone::Plain.says(format!("{number:>4}  {line}"))).collect();
    let mut dialog = Dialog::new(Purpose::ChooseLines, format!("Edit which lines of {file}?"), body);
    (dialog.matter, dialog.pick) = (Matter::Passage(file, None), Some(Pick::default()));
    model.drafts.remove(&Purpose::ChooseFile);
    open(model, dialog);
}

pub fn ask_for_instruction(model: &mut Model) {
    let Some(Dialog { matter: Matter::Passage(file, _), pick: Some(pick), .. }) = &model.dialog else { return };
    let lines = pick.marked().map(|rows| (rows.start() + 1, rows.end() + 1));
    let title =
        lines.map_or(format!("Edit all of {file}"), |(first, last)| format!("Edit lines {first} to {last} of {file}"));
    let mut dialog = Dialog::new(Purpose::Instruct, title, Vec::new());
    dialog.matter = Matter::Passage(file.clone(), lines);
    close(model);
    open(model, dialog);
}
