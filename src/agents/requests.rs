//! What the user reads when an agent asks, and how an answer maps back onto its questions.

use serde::Deserialize;
use serde_json::Value;

/// Every field on its own line, with strings as they are, so that a command or a file can be read.
pub fn describe(title: &str, fields: &Value, left_out: &[&str]) -> String {
    let mut text = title.to_owned();
    let fields = fields.as_object().into_iter().flatten();
    for (name, value) in fields.filter(|(name, value)| !value.is_null() && !left_out.contains(&name.as_str())) {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        // Indented, so that no value can pass for another field, nor two requests read the same.
        text.push_str(&format!("\n{name}: {}", value.replace('\n', "\n    ")));
    }
    text
}

#[derive(Deserialize)]
pub struct Question {
    pub id: Option<String>,
    pub question: String,
    options: Option<Vec<Choice>>,
}

#[derive(Deserialize)]
struct Choice {
    label: String,
    description: Option<String>,
}

pub fn questions(request: &Value) -> Vec<Question> {
    Vec::deserialize(&request["questions"]).unwrap_or_default()
}

pub fn describe_questions(questions: &[Question]) -> String {
    let mut lines = Vec::new();
    for question in questions {
        lines.push(question.question.clone());
        lines.extend(question.options.iter().flatten().map(|choice| match &choice.description {
            Some(description) => format!("- {}: {description}", choice.label),
            None => format!("- {}", choice.label),
        }));
    }
    if questions.len() > 1 {
        lines.push("Answer each question on its own line, or all of them in one text.".to_owned());
    }
    lines.join("\n")
}

/// A line each if the reply has as many lines as there are questions; otherwise each gets all of it.
pub fn answers<'a>(questions: &'a [Question], reply: &'a str) -> impl Iterator<Item = (&'a Question, &'a str)> {
    let lines: Vec<&str> = reply.lines().collect();
    let one_each = lines.len() == questions.len();
    questions.iter().enumerate().map(move |(at, question)| (question, if one_each { lines[at] } else { reply }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_cannot_pass_for_another_field() {
        let forged = describe("Bash", &json!({"command": "ls\ntimeout: 5", "id": 7}), &["id"]);
        assert_eq!(forged, "Bash\ncommand: ls\n    timeout: 5");
        assert_ne!(forged, describe("Bash", &json!({"command": "ls", "timeout": 5}), &[]));
    }

    #[test]
    fn several_questions_take_a_line_each_or_the_whole_reply() {
        let asked = questions(&json!({"questions": [{"question": "Colour?"}, {"question": "Size?"}]}));
        let replies = |reply| answers(&asked, reply).map(|(_, answer)| answer).collect::<Vec<_>>();
        assert_eq!(replies("blue\r\nlarge\n"), ["blue", "large"]);
        assert_eq!(replies("you choose"), ["you choose", "you choose"]);
    }
}
