//! Times Seamline beside its peers and prints the table of `docs/performance.md`.
//! Arguments choose sections, as in `seamline-bench C1 C5`.
//! The program is also the solver of each job that it starts.

mod exchange;
mod ghosts;
mod gpu;
mod hub;
mod iterated;
mod launch;
mod levels;
mod loops;
mod overlap;
mod packed;
mod particles;
mod planning;
mod points;
mod rows;
mod runner;
mod surfaces;
mod timing;

use anyhow::Result;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.first().map(String::as_str) {
        Some("--exchange") => exchange::solve(),
        Some("--ghosts") => ghosts::solve(),
        Some("--gpu") => gpu::solve(&arguments[1]),
        Some("--iterated") => iterated::solve(),
        Some("--levels") => levels::solve(),
        Some("--loops") => loops::solve(),
        Some("--overlap") => overlap::solve(),
        Some("--particles") => particles::solve(),
        Some("--planning") => planning::solve(),
        Some("--points") => points::solve(),
        Some("--surfaces") => surfaces::solve(),
        Some("--steered") => hub::solve(),
        Some("--first-window") => launch::solve(),
        Some("--bare") => launch::bare(),
        _ => rows::print(&arguments),
    }
}
