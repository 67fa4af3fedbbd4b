//! The text of a case: the file, and after it each override on a line of its own.
//! One kind of span can thus point into either.

use std::fs::File;
use std::io::Read;
use std::path::{self, Path, PathBuf};

use crate::error::{CaseError, Excerpt};
use crate::limits;
use crate::model::Span;

/// The characters of a long line that an error shows on either side of the fault.
const CONTEXT: usize = 120;

#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub text: String,
    pub overrides: Vec<Span>,
    file_bytes: usize,
}

impl Source {
    pub fn read(path: &Path, overrides: &[String]) -> Result<Self, CaseError> {
        let unreadable = |why| CaseError::new(format!("cannot read {}: {why}", path.display()));
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        if bytes.len() > limits::FILE_BYTES {
            let (path, limit) = (path.display(), limits::FILE_BYTES >> 20);
            return Err(CaseError::new(format!(
                "{path} passes a case file's limit of {limit} MiB"
            )));
        }
        Self::new(path, &bytes, overrides)
    }

    pub fn new(path: &Path, bytes: &[u8], overrides: &[String]) -> Result<Self, CaseError> {
        let unreadable = |why| CaseError::new(format!("cannot find {}: {why}", path.display()));
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut source = Self {
            path: path::absolute(path).map_err(unreadable)?,
            file_bytes: text.len(),
            text,
            overrides: Vec::new(),
        };
        if str::from_utf8(bytes).is_err() || bytes.contains(&0) {
            let at = source.text.find([char::REPLACEMENT_CHARACTER, '\0']).unwrap_or(0);
            let error = source.error("the case file is not UTF-8 text", &(at..at + 1), "here");
            return Err(error.help("save it with the encoding UTF-8"));
        }
        for line in overrides {
            if line.contains(['\n', '\r', '\0']) {
                let message = format!("the override {line:?} is more than one line of text");
                return Err(CaseError::new(message).help(r#"write a line break as "\n""#));
            }
            source.text.push('\n');
            source.overrides.push(source.text.len()..source.text.len() + line.len());
            source.text.push_str(line);
        }
        Ok(source)
    }

    /// The text without the overrides.
    pub fn file(&self) -> &str {
        &self.text[..self.file_bytes]
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().expect("a file that was read lies in a folder")
    }

    /// A path of the case file, made absolute.
    pub fn resolve(&self, path: &str) -> PathBuf {
        self.folder().join(path).components().collect()
    }

    pub fn error(
        &self,
        message: impl Into<String>,
        span: &Span,
        label: impl Into<String>,
    ) -> CaseError {
        CaseError::new(message).showing(self.excerpt(span, label.into()))
    }

    fn excerpt(&self, span: &Span, label: String) -> Excerpt {
        let text = &self.text;
        let start = (0..=span.start.min(text.len())).rfind(|&at| text.is_char_boundary(at));
        let (before, after) = text.split_at(start.unwrap_or(0));
        let (file, line) = match self.overrides.iter().rposition(|set| set.start <= before.len()) {
            Some(index) => ("--set".into(), index + 1),
            None => {
                let name = self.path.file_name().unwrap_or_default();
                (name.display().to_string(), before.matches('\n').count() + 1)
            }
        };
        let before = before.rsplit('\n').next().unwrap_or_default();
        let rest = after.split('\n').next().unwrap_or_default();
        let (marked, after) = rest.split_at_checked(span.len()).unwrap_or((rest, ""));
        let column = before.chars().count();
        let shown = |text: &str, skip| {
            let printable = |c: char| if c.is_control() { ' ' } else { c };
            text.chars().skip(skip).take(CONTEXT).map(printable).collect()
        };
        let parts =
            [shown(before, column.saturating_sub(CONTEXT)), shown(marked, 0), shown(after, 0)];
        Excerpt { file, line, column: column + 1, parts, label }
    }
}
