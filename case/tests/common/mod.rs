//! Loads a case from text, by way of a file as users do.

use seamline_case::{Case, CaseError};

/// Four blocks and no links, in 12 lines.
pub const BASE: &str = r#"[run]
end = 1.0
window = 0.1
[blocks.a]
command = ["a"]
[blocks.b]
command = ["b"]
[blocks.c]
command = ["c"]
[blocks.io]
command = ["io"]
joins = false
"#;

pub fn load(text: &str) -> Result<Case, CaseError> {
    load_with(text, &[] as &[&str])
}

pub fn load_with(text: impl AsRef<[u8]>, set: &[impl ToString]) -> Result<Case, CaseError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("case.toml");
    std::fs::write(&path, text).unwrap();
    Case::load(&path, &set.iter().map(ToString::to_string).collect::<Vec<_>>())
}
