//! Which GPUs a rank gets. The ranks of a node that ask for some are dealt its GPUs in turn, and
//! see no others, so that every library in the solver takes the same one as its first.

use std::env;

use anyhow::{Result, ensure};

use crate::launch::{Launch, Program};
use crate::words;

/// The variable by which CUDA lets a process see only some GPUs.
pub const VISIBLE_VAR: &str = "CUDA_VISIBLE_DEVICES";

/// The value of [`VISIBLE_VAR`] for a rank of `program`, if its block has `gpus`.
/// `on_node` is its place among the ranks of its node, and their number.
pub fn share(
    launch: &Launch,
    program: &Program,
    rank: usize,
    on_node: Option<(usize, usize)>,
) -> Result<Option<String>> {
    let Some(wanted @ 1..) = program.gpus else { return Ok(program.gpus.map(|_| String::new())) };
    let listed = program.env.get(VISIBLE_VAR).cloned().or_else(|| env::var(VISIBLE_VAR).ok());
    let visible: Vec<_> = match listed.filter(|list| !list.is_empty()) {
        Some(list) => list.split(',').map(|name| name.trim().to_owned()).collect(),
        None => (0..seamline_blocks::gpu::count()?).map(|number| number.to_string()).collect(),
    };
    ensure!(
        wanted <= visible.len(),
        "its block has gpus = {wanted}, but this node has {}",
        words::count(visible.len(), "GPU")
    );
    let each = launch
        .programs
        .iter()
        .flat_map(|program| std::iter::repeat_n(program.gpus.unwrap_or(0), program.ranks));
    let taken = match on_node {
        // Which blocks the other ranks of this node belong to is not known here.
        Some((place, ranks)) if ranks != launch.ranks() => place * wanted,
        _ => each.take(rank).sum(),
    };
    Ok(Some(
        visible
            .iter()
            .cycle()
            .skip(taken % visible.len())
            .take(wanted)
            .cloned()
            .collect::<Vec<_>>()
            .join(","),
    ))
}
