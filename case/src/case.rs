//! A loaded case, and how the launcher and the ranks each come by the same one.
//! It keeps its text, so that an error found at run time can still point at a line.

use std::env;
use std::path::Path;

use crate::error::{CaseError, suggest};
use crate::model::{Alone, Block, BlockId, End, Iteration, Link, LinkId, Run, Span};
use crate::schedule::Schedule;
use crate::source::Source;
use crate::{check, parse};

/// The environment variable that holds the path of the case file.
pub const CASE_VAR: &str = "SEAMLINE_CASE";
/// The environment variable that names the block that a program is.
pub const BLOCK_VAR: &str = "SEAMLINE_BLOCK";
/// The environment variable that holds overrides, one a line.
pub const SET_VAR: &str = "SEAMLINE_SET";

/// The case of a program that was started with none, and what errors call it.
const NO_CASE: &str = "run = { end = 1, window = 1 }\nblocks.solver.command = ['solver']";
const NO_FILE: &str = "(no case file)";

/// A case that has passed every check that needs no solver.
#[derive(Clone, Debug)]
pub struct Case {
    /// Its times and its run directory.
    pub run: Run,
    /// Its programs, in the order of the file.
    pub blocks: Vec<Block>,
    /// Its links, one for each pair of fields.
    pub links: Vec<Link>,
    /// Its groups of blocks that iterate.
    pub iterations: Vec<Iteration>,
    /// The order of its exchanges.
    pub schedule: Schedule,
    /// What stands in for the other blocks, if one runs alone.
    pub alone: Option<Alone>,
    pub(crate) spans: Vec<BlockSpans>,
    pub(crate) source: Source,
}

/// Where the case file gives the parts of a block that only a launch can check.
#[derive(Clone, Debug)]
pub(crate) struct BlockSpans {
    pub program: Span,
    pub dir: Span,
}

impl Case {
    /// Reads and checks a case file. An override reads `blocks.fluid.ranks=4`, or
    /// `links.1.timing=fresh` with links counted from 1.
    pub fn load(path: &Path, overrides: &[String]) -> Result<Self, CaseError> {
        let source = Source::read(path, overrides)?;
        check::case(parse::file(&source)?, source)
    }

    /// The case and the block that this process was started as. One that was started with no case
    /// is the only block of a case with no links, which overrides can change.
    pub fn from_env() -> Result<(Self, BlockId), CaseError> {
        let overrides = env::var(SET_VAR).unwrap_or_default();
        let overrides: Vec<_> =
            overrides.lines().filter(|line| !line.is_empty()).map(String::from).collect();
        let name = env::var(BLOCK_VAR).ok();
        let Some(path) = env::var_os(CASE_VAR) else {
            if name.is_some() {
                return Err(CaseError::new(format!("{BLOCK_VAR} is set, but {CASE_VAR} is not")));
            }
            let source = Source::new(Path::new(NO_FILE), NO_CASE.as_bytes(), &overrides)?;
            return Ok((check::case(parse::file(&source)?, source)?, BlockId(0)));
        };
        let case = Self::load(Path::new(&path), &overrides)?;
        let alone = case.alone.as_ref().map(|alone| alone.block);
        match (
            case.blocks.iter().position(|block| Some(&block.name) == name.as_ref()).map(BlockId),
            alone,
        ) {
            (Some(id), Some(alone)) if id != alone => {
                let [this, other] = [id, alone].map(|id| &case.blocks[id.0].name);
                return Err(CaseError::new(format!(
                    "{BLOCK_VAR} is `{this}`, but the case runs `{other}` alone"
                )));
            }
            (Some(id), _) => return Ok((case, id)),
            (None, Some(id)) if name.is_none() => return Ok((case, id)),
            (None, _) => {}
        }
        let message = match &name {
            Some(name) => format!("{BLOCK_VAR} is `{name}`, which is no block of {path:?}"),
            None => format!("{CASE_VAR} is set, but {BLOCK_VAR} is not"),
        };
        let known: Vec<_> = case.blocks.iter().map(|block| block.name.as_str()).collect();
        Err(CaseError::new(message).help(suggest(&name.unwrap_or_default(), "blocks", &known)))
    }

    /// Whether the program was started with no case file.
    pub fn is_implied(&self) -> bool {
        self.path().ends_with(NO_FILE)
    }

    /// The absolute path of the case file.
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// The folder of the case file, which its relative paths start from.
    pub fn folder(&self) -> &Path {
        self.source.folder()
    }

    /// A number that is the same in every process that read the same text and overrides.
    pub fn fingerprint(&self) -> u64 {
        // FNV-1a, since solvers built years apart must agree and no library hasher promises that.
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        self.source.text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
    }

    /// A field as the case file writes it: `fluid.pressure`.
    pub fn end_name(&self, end: &End) -> String {
        format!("{}.{}", self.blocks[end.block.0].name, end.field)
    }

    /// A link as messages name it: `link 2 (fluid.p -> wall.p)`.
    pub fn link_name(&self, id: LinkId) -> String {
        let link = &self.links[id.0];
        let (from, to) = (self.end_name(&link.from), self.end_name(&link.to));
        match &link.name {
            Some(name) => format!("link {} {name:?} ({from} -> {to})", link.number),
            None => format!("link {} ({from} -> {to})", link.number),
        }
    }

    /// Where the case file names a block's program.
    pub fn program_span(&self, block: BlockId) -> &Span {
        &self.spans[block.0].program
    }

    /// Where the case file gives a block's `dir`, or else its name.
    pub fn dir_span(&self, block: BlockId) -> &Span {
        &self.spans[block.0].dir
    }

    /// An error that shows the line of `span`, with `label` beneath it.
    pub fn error(
        &self,
        message: impl Into<String>,
        span: &Span,
        label: impl Into<String>,
    ) -> CaseError {
        self.source.error(message, span, label)
    }
}
