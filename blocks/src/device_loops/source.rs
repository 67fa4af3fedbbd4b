//! Writes the kernel round a body. All that its arguments say of themselves becomes constants.

use super::argument::{Argument, Cuda, Number};
use super::{FRAME_WORDS, tasks};
use crate::centring::Centring;
use crate::error::{Error, Result};
use crate::exact_sum::ExactSum;
use crate::field::Form;
use crate::gpu::Gpu;
use crate::storage::Intent;

const FRAME: &str = include_str!("loops.cu");
const SUM_WORDS: usize = size_of::<ExactSum>() / 8;
/// The ways in which an access can be wrong.
const FAULTS: usize = 3;
/// What every body knows unasked.
const GIVEN: [&str; 6] = ["i", "j", "k", "zone", "patch", "part"];

impl Cuda<'_> {
    /// The code, with the compiler's count of lines set to the user's.
    fn placed(&self) -> String {
        let file: String = self
            .file
            .chars()
            .map(|c| if c.is_control() || c == '"' || c == '\\' { '_' } else { c })
            .collect();
        format!(
            "#line {} \"{file}\"\n{}\n",
            self.line.max(1),
            self.text.trim_start_matches('\u{feff}')
        )
    }
}

impl Number {
    fn type_name(self) -> &'static str {
        match self {
            Self::Real(_) => "double",
            Self::Integer(_) => "long long",
            Self::Flag(_) => "bool",
        }
    }
}

fn check_names(arguments: &[Argument<'_>]) -> Result<()> {
    let mut taken = GIVEN.to_vec();
    for name in arguments.iter().filter_map(Argument::name) {
        let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || taken.contains(&name) {
            let rule = if is_word {
                format!("it already has {}", taken.join(", "))
            } else {
                "a name is a letter, and then letters, digits or _".into()
            };
            return Err(Error::Gpu(format!(
                "a kernel cannot have an argument named {name:?}: {rule}"
            )));
        }
        taken.push(name);
    }
    Ok(())
}

/// The words for each argument's faults, in the order of their codes in the frame.
fn faults(body: Cuda<'_>, arguments: &[Argument<'_>]) -> Vec<String> {
    let of = |argument: &Argument<'_>| {
        let name = argument.name().unwrap_or_default();
        let faults: [_; FAULTS] = [
            format!("reached outside the patch and ghosts of {name}"),
            format!("asked for a component that {name} lacks"),
            format!(
                "used a value of {name} that another thread may be writing (write to a second \
                 field, or use `{name}.any(…)` if no two threads meet)"
            ),
        ];
        faults.map(|fault| format!("the kernel at {}:{} {fault}", body.file, body.line))
    };
    arguments.iter().flat_map(of).collect()
}

/// The source, and the words for its faults.
pub(super) fn write(body: Cuda<'_>, arguments: &[Argument<'_>]) -> Result<(String, Vec<String>)> {
    check_names(arguments)?;
    let sums = arguments.iter().filter(|argument| matches!(argument, Argument::Sum(_))).count();
    let (mut next_sum, mut words) = (0, sums * SUM_WORDS);
    let [mut options, mut preludes, mut parameters, mut passed, mut before, mut warps, mut block] =
        [const { String::new() }; 7];
    let [mut visits, mut unset] = [const { String::new() }; 2];
    let leader = Argument::fields(arguments).next().map(|field| field.header().centring);
    for (n, argument) in arguments.iter().enumerate() {
        let (name, word) = (argument.name().unwrap_or_default(), format!("_all.words[{n}]"));
        let mut reduction = |kind: &str, word: usize| {
            warps += &format!(
                "__shared__ double _warps{n}[seamline::WARPS];\nseamline::over_warp(_{n}, _warps{n});\n"
            );
            block += &format!(
                "seamline::over_block<{kind}>({n}, _warps{n}, _all.frame.tally + {word});\n"
            );
            (kind.to_owned(), String::new())
        };
        let (kind, value) = match *argument {
            Argument::Prelude(code) => {
                preludes += &code.placed();
                continue;
            }
            Argument::Option(_, number) => {
                let value = match number {
                    Number::Real(x) if !x.is_finite() => {
                        return Err(Error::Gpu(format!("the option {name} must be finite")));
                    }
                    Number::Real(x) => format!("{x:e}"),
                    // The least integer has no literal.
                    Number::Integer(n) if n < 0 => format!("~{}LL", !n),
                    Number::Integer(n) => format!("{n}LL"),
                    Number::Flag(flag) => flag.to_string(),
                };
                options += &format!("#define {name} ({value})\n");
                unset += &format!("#undef {name}\n");
                continue;
            }
            Argument::Value(_, Number::Real(_)) => {
                ("const double".into(), format!("= __longlong_as_double({word})"))
            }
            Argument::Value(_, whole) => {
                (format!("const {}", whole.type_name()), format!("= {word}"))
            }
            Argument::Field(_, field, intent) => {
                let Form {
                    data_type,
                    dim,
                    extras,
                    extents: [e0, e1, e2],
                    starts,
                    axes,
                    parts: [stored, first],
                    is_compact,
                } = field.form();
                let (writes, offset) =
                    (intent != Intent::Read, if is_compact { "int" } else { "long long" });
                let has_own =
                    [Some(field.header().centring), Some(Centring::Cell)].contains(&leader);
                let may_race = writes && Some(field.header().centring) == leader;
                // Fields that are only read keep one type, for the functions of a prelude.
                let [g0, g1, g2] = if may_race { field.header().ghosts } else { [0; 3] };
                visits += &format!("_{n}.visit(_i, _j, _k);\n");
                let [starts, axes] = [starts, axes].map(|[a, b, c]| format!("{{{a}, {b}, {c}}}"));
                (
                    format!(
                        "seamline::Field<{}, {writes}, {has_own}, {may_race}, {offset}, {dim}, {extras}, {e0}, {e1}, {e2}, {g0}, {g1}, {g2}>",
                        data_type.cuda_name()
                    ),
                    format!(
                        "((const seamline::Array*){word} + _task.patch * {stored} + {first} + _task.part, {starts}, {axes}, _all.frame.fault, _all.frame.kernel << 8 | {})",
                        FAULTS * n + 1
                    ),
                )
            }
            Argument::Sum(_) => {
                next_sum += SUM_WORDS;
                reduction("seamline::Sum", next_sum - SUM_WORDS)
            }
            Argument::Min(_) | Argument::Max(_) => {
                words += 1;
                let is_max = matches!(argument, Argument::Max(_));
                reduction(
                    if is_max { "seamline::Extreme<1>" } else { "seamline::Extreme<-1>" },
                    words - 1,
                )
            }
        };
        parameters += &format!(", {kind}& {name}");
        passed += &format!(", _{n}");
        before += &format!("{kind} _{n} {value};\n");
    }
    let (given, each) =
        (GIVEN.map(|name| format!("const int {name}")).join(", "), tasks::each(words > 0));
    let hand_over = if words > 0 {
        format!("{warps}__syncthreads();\n{block}seamline::hand_over(_all.frame, {words});")
    } else {
        String::new()
    };
    let text = format!(
        "{FRAME}{options}{preludes}#line 1 \"(the arguments of the kernel)\"
        __forceinline__ void seamline_body({given}{parameters}) {{\n{}}}
        {unset}#line 1 \"(the launch of the kernel)\"
        struct seamline_all {{ seamline::Frame frame; long long words[{}]; }};
        static_assert(sizeof(seamline::Frame) == 8 * {FRAME_WORDS});
        extern \"C\" __global__ void __launch_bounds__(seamline::THREADS SEAMLINE_BLOCKS) run(const seamline_all _all) {{
            const seamline::Task _task = _all.frame.tasks[blockIdx.x];
            {before}
            seamline::each_item<{each}>(_task, [&](int _i, int _j, int _k) {{
                {visits}seamline_body(_i, _j, _k, _task.zone, _task.patch, _task.part{passed});
            }});
            {hand_over}
        }}",
        body.placed(),
        arguments.len(),
    );
    Ok((Gpu::source(&[], &text), faults(body, arguments)))
}
