//! The kernels that a GPU has loaded, their launch, and the words by which they answer the host.

use std::collections::HashMap;
use std::ffi::c_void;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use super::driver::{call, sys};
use super::{Gpu, Handle, nvrtc};
use crate::error::{Error, Result};
use crate::lock;

/// The threads of a block, in every kernel.
pub(super) const THREADS: u32 = 256;
/// The most kernels that one rank compiles.
const MAX_KERNELS: usize = 4096;
/// The words for a fault, and then those for the totals of a reduction.
const FAULT_WORDS: usize = 2;
const MAIL_WORDS: usize = 1024;

/// What every kernel's source begins with.
const COMMON: &str = include_str!("common.cu");

/// A kernel that has been loaded.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    handle: Handle<sys::CUfunc_st>,
    /// Its place among the GPU's kernels.
    pub(crate) number: u32,
}

/// Where a kernel finds the bases that places count from.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Table {
    /// The only base.
    pub(crate) first: u64,
    /// If there are several: the records of the arrays that are the bases.
    pub(crate) arrays: u64,
}

impl Table {
    /// The table of one base.
    pub fn of(first: *mut u8) -> Self {
        Self { first: first.addr() as u64, arrays: 0 }
    }
}

#[derive(Default)]
struct Loaded {
    functions: HashMap<u64, Function>,
    /// For each, the words for the faults that it can report.
    accesses: Vec<Vec<String>>,
}

pub(super) struct Kernels {
    loaded: Mutex<Loaded>,
    /// Pinned memory that kernels write.
    mail: Handle<i64>,
    /// Device memory in which a reduction adds up, and which it leaves zeroed.
    tally: u64,
}

impl Kernels {
    /// The context is current.
    pub fn new() -> Result<Self> {
        let (mut mail, mut tally) = (null_mut(), 0);
        // SAFETY: each is cleared within the size that it was given.
        unsafe {
            call!(cuMemHostAlloc(&mut mail, 8 * MAIL_WORDS, sys::CU_MEMHOSTALLOC_DEVICEMAP))?;
            mail.cast::<i64>().write_bytes(0, MAIL_WORDS);
            call!(cuMemAlloc_v2(&mut tally, 8 * MAIL_WORDS))?;
            call!(cuMemsetD8_v2(tally, 0, 8 * MAIL_WORDS))?;
        }
        Ok(Self { loaded: Mutex::default(), mail: Handle(mail.cast()), tally })
    }
}

impl Gpu {
    /// The whole source of a kernel whose own part is `text`, with these names for types.
    pub fn source(types: &[(&str, crate::DataType)], text: &str) -> String {
        let types: String = types
            .iter()
            .map(|(name, of)| format!("typedef {} {name};\n", of.cuda_name()))
            .collect();
        format!("{COMMON}{types}{text}")
    }

    /// The kernel called `run` in what `source` gives, which is asked only the first time that `key` is.
    pub fn function(&self, key: impl Hash, source: impl FnOnce() -> String) -> Result<Function> {
        self.known_or(key, || Ok((self.load(&source())?, Vec::new())))
    }

    /// Likewise for a user's loop, which also has words for its faults.
    /// A light one is quickest with so few registers that the most blocks run at once.
    pub(crate) fn loop_function(
        &self,
        key: impl Hash,
        source: impl FnOnce() -> Result<(String, Vec<String>)>,
    ) -> Result<Function> {
        self.known_or(key, || {
            let (source, accesses) = source()?;
            let (lean, mut spilt) = (
                self.load(&format!("#define SEAMLINE_BLOCKS , {}\n{source}", self.most_blocks))?,
                0,
            );
            // SAFETY: the function is loaded.
            unsafe {
                call!(cuFuncGetAttribute(
                    &mut spilt,
                    sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                    lean
                ))
            }?;
            Ok((if spilt == 0 { lean } else { self.load(&source)? }, accesses))
        })
    }

    fn known_or(
        &self,
        key: impl Hash,
        make: impl FnOnce() -> Result<(sys::CUfunction, Vec<String>)>,
    ) -> Result<Function> {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let (key, mut loaded) = (hasher.finish(), lock(&self.kernels.loaded));
        if let Some(&function) = loaded.functions.get(&key) {
            return Ok(function);
        } else if loaded.accesses.len() == MAX_KERNELS {
            return Err(Error::Gpu(format!(
                "a rank may compile {MAX_KERNELS} kernels, and each value of an option makes one: pass what keeps changing as a value"
            )));
        }
        let _bound = self.bind()?;
        let (handle, accesses) = make()?;
        let function = Function { handle: Handle(handle), number: loaded.accesses.len() as u32 };
        loaded.accesses.push(accesses);
        loaded.functions.insert(key, function);
        Ok(function)
    }

    /// The context is current.
    fn load(&self, source: &str) -> Result<sys::CUfunction> {
        let code = nvrtc::compile(source, self.architecture, self.driver)?;
        let (mut module, mut handle) = (null_mut(), null_mut());
        // SAFETY: the code is whole. The module stays loaded for as long as the process lives.
        unsafe {
            call!(cuModuleLoadData(&mut module, code.as_ptr().cast()))?;
            call!(cuModuleGetFunction(&mut handle, module, c"run".as_ptr()))?;
        }
        Ok(handle)
    }

    /// Queues a kernel on a grid of blocks, with the bytes of `argument` as its one parameter.
    ///
    /// # Safety
    /// The kernel takes such a parameter, and all that it reaches is valid while it runs.
    pub unsafe fn launch<A: ?Sized>(
        &self,
        function: Function,
        [x, y]: [usize; 2],
        argument: &A,
    ) -> Result<()> {
        if x == 0 || y == 0 {
            return Ok(());
        }
        let (mut parameters, _bound) =
            ([std::ptr::from_ref(argument).cast::<c_void>().cast_mut()], self.prepare()?);
        self.counts[0].fetch_add(1, Relaxed);
        let [x, y] = [x, y].map(|blocks| blocks.try_into().unwrap_or(u32::MAX));
        // SAFETY: by the caller's promise.
        unsafe {
            call!(cuLaunchKernel(
                function.handle.0,
                x,
                y,
                1,
                THREADS,
                1,
                1,
                0,
                self.stream().cast(),
                parameters.as_mut_ptr(),
                null_mut()
            ))
        }?;
        self.check()
    }

    /// The addresses of the words for a fault, of those for totals, and of the tally behind those.
    pub(crate) fn mail(&self) -> [u64; 3] {
        let mail = self.kernels.mail.0.addr() as u64;
        [mail, mail + 8 * FAULT_WORDS as u64, self.kernels.tally]
    }

    /// The totals that the last reduction left. It has been waited for.
    pub(crate) fn totals(&self) -> impl Iterator<Item = i64> {
        // SAFETY: the words are within the mail.
        (FAULT_WORDS..MAIL_WORDS).map(|n| unsafe { self.kernels.mail.0.add(n).read_volatile() })
    }

    /// Fails once a loop has been seen to reach outside a field.
    #[inline]
    pub fn check(&self) -> Result<()> {
        // SAFETY: the mail begins with these, and any bits are valid.
        match unsafe { self.kernels.mail.0.cast::<[i32; 4]>().read_volatile() } {
            [0, ..] => Ok(()),
            [code, index @ ..] => Err(self.stray(code as usize, index)),
        }
    }

    #[cold]
    fn stray(&self, code: usize, index: [i32; 3]) -> Error {
        let loaded = lock(&self.kernels.loaded);
        let access = loaded.accesses.get(code >> 8).and_then(|all| all.get((code & 255) - 1));
        let access = access.map_or("a kernel reached outside a field", String::as_str);
        Error::Gpu(format!("{access}, at the index {index:?}"))
    }
}
