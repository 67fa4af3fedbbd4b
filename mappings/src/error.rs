//! Why a link cannot be planned, in words that a user can act on.

/// What is wrong with a link, and how to put it right.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{problem}: {help}")]
pub struct PlanError {
    /// The link at fault, where the planner had several.
    pub link: Option<usize>,
    /// What is wrong.
    pub problem: String,
    /// What to do.
    pub help: String,
}

impl PlanError {
    /// An error that is not yet tied to a link.
    pub fn new(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self { link: None, problem: problem.into(), help: help.into() }
    }

    /// The error of a link that writes an item which `other` writes too.
    pub fn written_twice(other: &str, item: &str, field: &str) -> Self {
        let help =
            "keep their targets apart, or give both `transfer = \"add\"` and the same `accumulate`";
        Self::new(format!("{other} also writes {item} of {field}"), help)
    }

    pub(crate) fn of(self, link: usize) -> Self {
        Self { link: Some(link), ..self }
    }
}
