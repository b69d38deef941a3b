//! Errors for people: what failed and, apart from it, what to try.

/// Travels inside `anyhow::Error`. The command line and the screen show the hint on its own line.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct UserError {
    pub cause: String,
    pub hint: String,
}

pub fn user_error(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    UserError { cause: cause.into(), hint: hint.into() }.into()
}

pub fn hint_of(error: &anyhow::Error) -> Option<&str> {
    error.downcast_ref::<UserError>().map(|error| error.hint.as_str())
}
