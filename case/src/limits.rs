//! The largest case and run that Seamline accepts.
//! Each limit lies far above real use, so that passing one means a mistake.

/// Bytes in a case file.
pub const FILE_BYTES: usize = 4 << 20;
/// Blocks in a case.
pub const BLOCKS: usize = 1_000;
/// Links in a case, counting each entry of `fields`.
pub const LINKS: usize = 20_000;
/// Ranks in the whole job.
pub const RANKS: usize = 10_000_000;
/// Threads of one rank.
pub const THREADS: usize = 4_096;
/// GPUs of one rank.
pub const GPUS: usize = 256;
/// Windows in a run.
pub const WINDOWS: u64 = 1_000_000_000_000;
/// Iterations of one window.
pub const ITERATIONS: usize = 1_000_000;
/// Bytes in the name of a block.
pub const BLOCK_NAME: usize = 64;
/// Names that one block reports values under.
pub const REPORTED: usize = 1_000;
/// Bytes in such a name.
pub const REPORTED_NAME: usize = 256;
/// Bytes of fields in one read or one command of a client.
pub const STEERED_BYTES: u64 = 16 << 30;
