//! An error in a case as a user meets it: what is wrong, the line that says it, and the fix.
//! It is plain text, since it may travel from a rank through the launcher to a log.

use std::fmt;

use unicode_width::UnicodeWidthStr;

/// Something wrong with a case. Whoever prints it puts `error: ` in front.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseError {
    message: String,
    excerpt: Option<Box<Excerpt>>,
    help: Option<String>,
}

impl CaseError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), excerpt: None, help: None }
    }

    pub(crate) fn showing(self, excerpt: Excerpt) -> Self {
        Self { excerpt: Some(Box::new(excerpt)), ..self }
    }

    /// Adds what to do about it.
    #[must_use]
    pub fn help(self, text: impl Into<String>) -> Self {
        Self { help: Some(text.into()), ..self }
    }
}

impl fmt::Display for CaseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(excerpt) = &self.excerpt {
            write!(f, "\n{excerpt}")?;
        }
        match &self.help {
            Some(help) => write!(f, "\n  help: {help}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for CaseError {}

/// One line of a case with a part of it marked.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Excerpt {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The line's text before the mark, under it, and after it.
    pub parts: [String; 3],
    pub label: String,
}

// This is miette's picture. Its renderer would link Unicode segmentation data into every solver.
impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, column, parts: [before, marked, after], label } = self;
        let gutter = " ".repeat(line.to_string().len());
        let indent = " ".repeat(before.width());
        let width = marked.width().max(1);
        let (left, right) = (width / 2, width - width / 2 - 1);
        writeln!(f, "{gutter} ╭─[{file}:{line}:{column}]")?;
        writeln!(f, "{line} │ {before}{marked}{after}")?;
        writeln!(f, "{gutter} · {indent}{}┬{}", "─".repeat(left), "─".repeat(right))?;
        write!(f, "{gutter} · {indent}{}╰── {label}", " ".repeat(left))
    }
}

/// The known name that `name` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let score = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let (short, long) = (name.len().min(candidate.len()), name.len().max(candidate.len()));
        let distance = strsim::osa_distance(&name, &candidate);
        let shortened =
            short >= 3 && (candidate.starts_with(&name) || name.starts_with(&candidate));
        (shortened || distance <= long.div_ceil(3).min(long.saturating_sub(1))).then_some(distance)
    };
    // Comparing takes the product of the lengths, and nobody misspells a page of text.
    let known = known.into_iter().filter(|candidate| name.len().max(candidate.len()) <= 256);
    let scored = known.filter_map(|candidate| Some((score(candidate)?, candidate)));
    scored.min_by_key(|&(distance, _)| distance).map(|(_, candidate)| candidate)
}

/// The help for a `name` that is none of the `known` things of some `kind`, such as "keys".
pub(crate) fn suggest(name: &str, kind: &str, known: &[&str]) -> String {
    match nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("the {kind} are `{}`", known.join("`, `")),
    }
}
