//! What the scripted Pi does with an edit turn that has no script: it cuts filler, whatever the instruction.

const FILLER: [(&str, &str); 9] = [
    ("In order to", "To"),
    ("in order to", "to"),
    ("Due to the fact that", "Because"),
    ("due to the fact that", "because"),
    ("at this point in time", "now"),
    ("each and every", "every"),
    (" basically", ""),
    (" really", ""),
    (" very ", " "),
];

/// None unless the prompt is that of an edit turn.
pub fn script_for(prompt: &str) -> Option<String> {
    let (text, _) = prompt.split_once("\n<text>\n")?.1.rsplit_once("\n</text>\n")?;
    let tighter = FILLER.iter().fold(text.to_owned(), |text, (wordy, plain)| text.replace(wordy, plain));
    Some(format!("pace 150\nthink Looking for words that add nothing\npace 25\ntext {}", serde_json::json!(tighter)))
}
