//! Tests of acceleration: iteration counts on a range of problems, hard states, and split vectors.
//! `cargo test -p seamline-mappings acceleration::tests::counts -- --nocapture` prints the counts.

mod counts;
mod hard_states;
mod problems;
mod ranks;
mod tube;
