//! `seamline new`: writes a case of two blocks that runs as it is, from a template in this program.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use include_dir::{Dir, DirEntry, include_dir};

use crate::words;

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// Cargo would take a file of the real name for a package of this workspace.
const SUFFIX: &str = ".in";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Language {
    Rust,
    C,
    Cpp,
    Fortran,
    Python,
}

#[derive(Args)]
pub struct Options {
    /// The folder to write, which must be new or empty
    dir: PathBuf,
    /// The language of the two solvers
    #[arg(long, value_enum, default_value_t = Language::Python)]
    lang: Language,
    /// For Rust: Seamline's repository, as a git URL or a folder [default: the one this command was built from]
    #[arg(long, value_name = "URL")]
    source: Option<String>,
}

/// Writes the case, and returns what to tell the user.
pub fn new(Options { dir, lang, source }: &Options) -> Result<String> {
    let is_free = fs::read_dir(dir).map_or(!dir.exists(), |mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists, and is no empty folder", dir.display());
    let program = env::current_exe()?;
    let prefix =
        program.ancestors().nth(2).unwrap_or(Path::new("/usr/local")).display().to_string();
    let dependency =
        if *lang == Language::Rust { dependency(source.as_deref())? } else { String::new() };
    let name = lang.to_possible_value().expect("no language is hidden");
    let template = TEMPLATES.get_dir(name.get_name()).expect("each language has a template");
    write(template, dir, &|text| {
        text.replace("@PREFIX@", &prefix).replace("@SEAMLINE@", &dependency)
    })?;
    let case = words::shell([&dir.join("case.toml").display().to_string()]);
    Ok(format!("wrote {}; run it with:\n  seamline run {case}\n", dir.display()))
}

/// Where Cargo finds the library, as the inside of an inline table.
fn dependency(source: Option<&str>) -> Result<String> {
    let built_from = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("coupler");
    let library = source.map_or(built_from, |source| Path::new(source).join("coupler"));
    let (key, value) = match source {
        _ if library.join("Cargo.toml").exists() => {
            ("path", fs::canonicalize(library)?.display().to_string())
        }
        Some(url) if url.contains("://") => ("git", url.to_owned()),
        Some(other) => {
            bail!("--source {other} is neither a git URL nor a folder with Seamline's source")
        }
        None => bail!(
            "the source that this command was built from is gone: name Seamline's repository with --source"
        ),
    };
    Ok(format!("{key} = {}", words::toml(&value)))
}

fn write(template: &Dir<'_>, dir: &Path, fill: &dyn Fn(&str) -> String) -> Result<()> {
    fs::create_dir_all(dir).with_context(|| format!("cannot make {}", dir.display()))?;
    for entry in template.entries() {
        let name = entry.path().file_name().unwrap_or_default().to_string_lossy();
        let path = dir.join(name.trim_end_matches(SUFFIX));
        match entry {
            DirEntry::Dir(inner) => write(inner, &path, fill)?,
            // Anything else is left from running the template in place.
            DirEntry::File(file) => file
                .contents_utf8()
                .map_or(Ok(()), |text| fs::write(&path, fill(text)))
                .with_context(|| format!("cannot write {}", path.display()))?,
        }
    }
    Ok(())
}
