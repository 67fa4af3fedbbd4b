//! Finds the public data sets, which lie beside the repository and are not part of it.
//! A test that needs a missing one reports itself as skipped.

use std::io::Write;
use std::path::{Path, PathBuf};

/// The path of `../shared/data/<relative>`, taken from the workspace root.
///
/// Where it is missing, this prints that the calling test is skipped and gives `None`.
pub fn public_data(relative: &str) -> Option<PathBuf> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2)?;
    let path = workspace.parent().unwrap_or(workspace).join("shared/data").join(relative);
    if path.exists() {
        return Some(path);
    }
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    let notice = format!("skipped {test}: {} is missing\n", path.display());
    // The test harness would hide `eprintln!` for a test that passes.
    let _ = std::io::stderr().write_all(notice.as_bytes());
    None
}
