//! Loops and reductions on the GPU: a user's body of CUDA C, run for every item of all this rank's
//! patches in one launch.
#![allow(unsafe_code)]

mod argument;
mod source;
mod tasks;

pub use self::argument::{Argument, Cuda, Number};
pub use self::tasks::Divisor;
pub(crate) use self::tasks::Tasks;
use crate::error::{Error, Result};
use crate::field::AnyField;
use crate::gpu;
use crate::loops::leader;
use crate::reduction::Totals;
use crate::storage::{Intent, Side};

/// The most arguments of one kernel.
const MAX_ARGUMENTS: usize = 64;
/// The words of a kernel's parameter that come before those of its arguments.
const FRAME_WORDS: usize = 5;

/// Sets every valid value of `u` to 0.
const CLEAR: Cuda<'_> =
    crate::cuda!("for (int c = 0; c < u.components; c++) u.flat(i, j, k, c) = 0;");
/// Gives every valid value of `u` to the reduction `all`.
pub const EVERY_VALUE: Cuda<'_> =
    crate::cuda!("for (int c = 0; c < u.components; c++) all.add(u.flat(i, j, k, c));");

/// The first field, once the arguments are known to make a kernel.
fn first_field<'a>(arguments: &[Argument<'a>]) -> Result<&'a AnyField> {
    let count = |is_so: fn(&Argument<'_>) -> bool| {
        arguments.iter().filter(|argument| is_so(argument)).count()
    };
    let (reductions, sums) = (
        count(|argument| argument.is_reduction()),
        count(|argument| matches!(argument, Argument::Sum(_))),
    );
    let problem = if arguments.len() > MAX_ARGUMENTS {
        format!("may have {MAX_ARGUMENTS} arguments, but this one has {}", arguments.len())
    } else if sums.max(reductions - sums) > Totals::MAX_RESULTS {
        format!("may have {0} sums, and {0} minima and maxima", Totals::MAX_RESULTS)
    } else if count(|argument| matches!(argument, Argument::Field(..))) == 0 {
        "needs a field, whose items it runs over".into()
    } else if reductions > 0
        && count(|argument| {
            matches!(argument, Argument::Field(.., Intent::Write | Intent::Overwrite))
        }) > 0
    {
        "that reduces only reads its fields, since it visits each shared item on one patch alone"
            .into()
    } else {
        return leader(|visit| Argument::fields(arguments).for_each(visit));
    };
    Err(Error::Gpu(format!("a kernel {problem}")))
}

impl<'a> Argument<'a> {
    /// The fields among some arguments.
    pub fn fields(arguments: &[Self]) -> impl Iterator<Item = &'a AnyField> {
        arguments.iter().filter_map(|argument| {
            if let Self::Field(_, field, _) = argument { Some(*field) } else { None }
        })
    }
}

/// Compiles a kernel without running it. That needs NVRTC, but no GPU and no fields on one.
pub fn check_kernel(body: Cuda<'_>, arguments: &[Argument<'_>]) -> Result<()> {
    first_field(arguments)?;
    gpu::compile(&source::write(body, arguments)?.0, 90, u32::MAX).map(drop)
}

/// Queues `body` for every valid item of the first field on this rank. If it has reductions, it
/// runs only for the items that this rank owns, and is waited for.
pub fn launch(body: Cuda<'_>, arguments: &[Argument<'_>]) -> Result<Option<Totals>> {
    let first = first_field(arguments)?;
    if let Some(field) = Argument::fields(arguments).find(|field| field.side() != Side::Device) {
        return Err(field
            .header()
            .error("lives on the host, so a kernel cannot use it: declare it on the device"));
    }
    let (grid, reduces) = (first.grid(), arguments.iter().any(Argument::is_reduction));
    let gpu = grid.home().gpu()?;
    let function = gpu.loop_function((body, arguments), || source::write(body, arguments))?;
    let tasks = grid.tasks((first.header().centring, reduces), || {
        Tasks::new(gpu, grid, first.header().centring, reduces)
    })?;

    let (mut words, mut loans) =
        ([0; FRAME_WORDS + MAX_ARGUMENTS], [const { None }; MAX_ARGUMENTS]);
    let [fault, totals, tally] = gpu.mail();
    words[..FRAME_WORDS].copy_from_slice(&[
        tasks.buffer.start().addr() as u64,
        fault,
        totals,
        tally,
        function.number.into(),
    ]);
    for ((argument, word), loan) in arguments.iter().zip(&mut words[FRAME_WORDS..]).zip(&mut loans)
    {
        match *argument {
            Argument::Field(_, field, intent) => {
                *loan = Some(field.lend(Side::Device, intent, false)?);
                *word = field.storage().records(gpu)?;
            }
            Argument::Value(_, number) => *word = number.bits(),
            _ => {}
        }
    }
    // SAFETY: the source was written for these words, and checks each access of a field. What else
    // a body does is as much its author's to vouch for as any other C.
    unsafe { gpu.launch(function, [tasks.count, 1], &words) }?;
    loans.into_iter().flatten().try_for_each(|loan| loan.end())?;
    if !reduces {
        return Ok(None);
    }
    let mut totals = Totals::of(arguments);
    if tasks.count > 0 {
        gpu.wait()?;
        totals.take_from(gpu.totals());
    }
    Ok(Some(totals))
}

/// Sets the valid values of a field on the GPU to 0.
pub(crate) fn clear(field: &AnyField) -> Result<()> {
    launch(CLEAR, &[Argument::write("u", field)]).map(drop)
}

/// Compiles the kernels of this crate that work on fields like this one.
#[doc(hidden)]
pub fn check_own_kernels(field: &AnyField) -> Result<()> {
    check_kernel(CLEAR, &[Argument::write("u", field)])?;
    for all in [Argument::Sum("all"), Argument::Min("all"), Argument::Max("all")] {
        check_kernel(EVERY_VALUE, &[Argument::read("u", field), all])?;
    }
    gpu::compile(&crate::storage::mirror_source(field.header().data_type), 90, u32::MAX).map(drop)
}
