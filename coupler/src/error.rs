//! The one error type of the library: a message for a person, which names the cause.

use std::fmt;

use seamline_case::CaseError;
use seamline_case::status::Cause;

/// Something that went wrong, in words that say how to put it right.
#[derive(Clone, PartialEq)]
pub struct Error {
    message: String,
    pub(crate) cause: Cause,
}

/// The result of a call into Seamline.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), cause: Cause::Own }
    }

    /// An error that only follows from another rank's.
    pub(crate) fn of_partner(message: String) -> Self {
        Self { message, cause: Cause::Partner }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// The message itself, since that is what a `main` that returns the error prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

macro_rules! from_display {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(cause: $source) -> Self {
                Self::new(cause.to_string())
            }
        }
    )*};
}

from_display!(
    seamline_blocks::Error,
    seamline_mappings::PlanError,
    seamline_mappings::TurnError,
    CaseError,
    std::io::Error
);

/// The end of a message about an unknown name: the nearest known one, or else the first few.
pub(crate) fn suggest<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    match (seamline_case::nearest(name, known.clone()), known.take(12).collect::<Vec<_>>()) {
        (Some(nearest), _) => format!("did you mean {nearest:?}?"),
        (None, known) if known.is_empty() => "there are none".into(),
        (None, known) => format!("there are {known:?}"),
    }
}
