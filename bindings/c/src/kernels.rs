//! Loops and reductions on the GPU, from a body of CUDA C and a list of arguments.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

use seamline::{AnyField, Argument, Cuda, Number};

use crate::arguments::{list, name_of, natural, optional_text, required, room};
use crate::handles::{seamline_block, seamline_field};
use crate::status::{Failure, Result, call, seamline_status};
use crate::views::{intent, seamline_access};

/// A longer list is refused unread. The library's own limit is lower.
const MAX_LISTED: usize = 1024;

/// CUDA C, and where it is written, for the compiler's messages. `SEAMLINE_CUDA` makes it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct seamline_cuda {
    pub text: *const c_char,
    /// The file that holds it, or NULL, and the line on which it starts.
    pub file: *const c_char,
    pub line: c_int,
}

/// What an argument of a kernel is.
pub type seamline_kind = c_int;

/// `field`, as `name(i, j, k, component)` with one index for each axis that it has. The first field
/// gives the items to loop over.
pub const SEAMLINE_FIELD: seamline_kind = 1;
/// `real`, as a `double`.
pub const SEAMLINE_REAL: seamline_kind = 2;
/// `integer`, as a `long long`.
pub const SEAMLINE_INTEGER: seamline_kind = 3;
/// `integer`, as a `bool`.
pub const SEAMLINE_FLAG: seamline_kind = 4;
/// A sum, of the terms given to `name.add(x)`.
pub const SEAMLINE_SUM: seamline_kind = 5;
/// Likewise a minimum.
pub const SEAMLINE_MIN: seamline_kind = 6;
/// Likewise a maximum.
pub const SEAMLINE_MAX: seamline_kind = 7;
/// `code` that goes before the body, such as functions. It needs no name, and sees the options.
pub const SEAMLINE_PRELUDE: seamline_kind = 8;

/// Something that a body knows by a name. Its kind says which other members count.
#[repr(C)]
pub struct seamline_argument {
    pub kind: seamline_kind,
    pub name: *const c_char,
    pub field: seamline_field,
    /// What the body does with `field`, without a side.
    pub access: seamline_access,
    /// A flag: the number is compiled in, so that the branches that it rules out cost nothing.
    pub option: c_int,
    pub real: f64,
    pub integer: i64,
    pub code: seamline_cuda,
}

impl seamline_cuda {
    /// # Safety
    /// `text` and `file` are text or null, and outlive the result.
    unsafe fn read<'a>(self) -> Result<Cuda<'a>> {
        // SAFETY: by the caller's promise.
        let (text, file) =
            unsafe { (optional_text(self.text, "text")?, optional_text(self.file, "file")?) };
        let line = natural(self.line, "line")?.max(1) as u32;
        Ok(Cuda { text: required(text, "text")?, file: file.unwrap_or("(unnamed)"), line })
    }
}

impl seamline_argument {
    /// `field` is what its handle leads to, if it is a field.
    ///
    /// # Safety
    /// `name` and those of `code` are text or null.
    unsafe fn read<'a>(&'a self, field: Option<&'a AnyField>) -> Result<Argument<'a>> {
        // SAFETY: by the caller's promise.
        let (name, code) = (|| unsafe { name_of(self.name) }, || unsafe { self.code.read() });
        let number = if self.option == 0 { Argument::Value } else { Argument::Option };
        Ok(match (field, self.kind) {
            (Some(field), _) => Argument::Field(name()?, field, intent(self.access)?),
            (_, SEAMLINE_REAL) => number(name()?, Number::Real(self.real)),
            (_, SEAMLINE_INTEGER) => number(name()?, Number::Integer(self.integer)),
            (_, SEAMLINE_FLAG) => number(name()?, Number::Flag(self.integer != 0)),
            (_, SEAMLINE_SUM) => Argument::Sum(name()?),
            (_, SEAMLINE_MIN) => Argument::Min(name()?),
            (_, SEAMLINE_MAX) => Argument::Max(name()?),
            (_, SEAMLINE_PRELUDE) => Argument::Prelude(code()?),
            (_, other) => {
                return Err(Failure::argument(format!(
                    "{other} is not a kind such as SEAMLINE_FIELD"
                )));
            }
        })
    }
}

/// Calls `action` with a kernel in the library's terms.
///
/// # Safety
/// `arguments` is null or leads to `count` of them, and all their pointers are text or null.
unsafe fn with_kernel(
    (body, count, arguments): (seamline_cuda, i64, *const seamline_argument),
    action: impl FnOnce(Cuda<'_>, &[Argument<'_>]) -> Result<()>,
) -> Result<()> {
    // SAFETY: by the caller's promise.
    let (body, given) = unsafe { (body.read()?, list(arguments, count, MAX_LISTED, "arguments")?) };
    let field =
        |one: &seamline_argument| (one.kind == SEAMLINE_FIELD).then(|| one.field.get()).transpose();
    let fields: Vec<_> = given.iter().map(field).collect::<Result<_>>()?;
    // SAFETY: by the caller's promise.
    let arguments =
        given.iter().zip(&fields).map(|(one, field)| unsafe { one.read(field.as_deref()) });
    action(body, &arguments.collect::<Result<Vec<_>>>()?)
}

/// Queues `body` for every valid item (i, j, k) of the first field, in one launch for all of this
/// rank's patches. It is compiled when it is first met with such arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_parallel_for(
    body: seamline_cuda,
    count: i64,
    arguments: *const seamline_argument,
) -> seamline_status {
    // SAFETY: the caller passes text or null, and `count` arguments.
    call("seamline_parallel_for", || unsafe {
        with_kernel((body, count, arguments), |body, arguments| {
            Ok(seamline::parallel_for_device(body, arguments)?)
        })
    })
}

/// Runs `body` once for each item of the first field on all ranks, and gives its `result_count`
/// sums, minima and maxima in the order of the arguments. Collective.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_reduce(
    block: seamline_block,
    body: seamline_cuda,
    count: i64,
    arguments: *const seamline_argument,
    result_count: i64,
    results: *mut f64,
) -> seamline_status {
    let reduce = |body: Cuda<'_>, arguments: &[Argument<'_>]| {
        let needed = arguments.iter().filter(|one| one.is_reduction()).count();
        room(results, result_count, needed, "results")?;
        for (number, &result) in block.get()?.reduce_device(body, arguments)?.iter().enumerate() {
            // SAFETY: the caller passes room for `result_count` values.
            unsafe { results.add(number).write_unaligned(result) };
        }
        Ok(())
    };
    // SAFETY: the caller passes text or null, and `count` arguments.
    call("seamline_reduce", || unsafe { with_kernel((body, count, arguments), reduce) })
}

/// Compiles a loop or a reduction without running it. That needs NVRTC, but no GPU, and the fields
/// may be on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_check_kernel(
    body: seamline_cuda,
    count: i64,
    arguments: *const seamline_argument,
) -> seamline_status {
    // SAFETY: the caller passes text or null, and `count` arguments.
    call("seamline_check_kernel", || unsafe {
        with_kernel((body, count, arguments), |body, arguments| {
            Ok(seamline::check_kernel(body, arguments)?)
        })
    })
}
