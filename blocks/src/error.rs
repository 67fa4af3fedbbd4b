//! What a solver can get wrong in describing or using its own data.

/// A mistake in a grid, a field or an access to one, or memory that could not be had.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A grid that cannot be built.
    #[error("{0}")]
    Grid(String),
    /// A field that cannot be built, or used in this way.
    #[error("field {name}: {problem}")]
    Field {
        /// The field's name.
        name: String,
        /// What is wrong, and how to put it right.
        problem: String,
    },
    /// Particles that cannot be made, or used in this way.
    #[error("particles {name}: {problem}")]
    Particles {
        /// The name of the set.
        name: String,
        /// What is wrong, and how to put it right.
        problem: String,
    },
    /// There is no GPU, a kernel is wrong, or CUDA has failed.
    #[error("{0}")]
    Gpu(String),
    /// The system refused memory.
    #[error("cannot get {bytes} bytes of memory: {cause}")]
    Memory {
        /// The size asked for.
        bytes: usize,
        /// The system's answer.
        cause: std::io::Error,
    },
}

/// The result of a call into this crate.
pub type Result<T> = std::result::Result<T, Error>;
