//! The CUDA driver, which is loaded when a GPU is first asked for.
//! Only calls of CUDA 12.0 are made, and every later driver has them.

use std::ffi::c_void;

pub(super) use cudarc::driver::sys;

use crate::error::{Error, Result};

/// The major version of the oldest driver that will do.
const OLDEST: u32 = 12;

/// Calls a function of the driver, and names it in an error. The caller vouches for the arguments.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::gpu::driver::check(stringify!($name), $crate::gpu::driver::sys::$name($($argument),*))
    };
}
pub(super) use call;

pub(super) fn check(name: &str, code: sys::CUresult) -> Result<()> {
    code.result().map_err(|error| {
        let words =
            error.error_string().map_or("an unknown error".into(), |text| text.to_string_lossy());
        Error::Gpu(format!("CUDA reports {words}, in {name}"))
    })
}

fn none(why: impl std::fmt::Display) -> Error {
    let hidden = std::env::var("CUDA_VISIBLE_DEVICES")
        .map(|list| format!(" (CUDA_VISIBLE_DEVICES is {list:?})"));
    Error::Gpu(format!(
        "a GPU was asked for, but there is none to use: {why}{}",
        hidden.unwrap_or_default()
    ))
}

/// Starts the driver, and gives its major version.
pub(super) fn start() -> Result<u32> {
    // SAFETY: loading the driver runs only NVIDIA's own initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err(none("NVIDIA's driver, libcuda.so.1, is not installed"));
    }
    let mut version = 0;
    // SAFETY: the driver is there, and gets valid arguments.
    unsafe { call!(cuInit(0)).and_then(|()| call!(cuDriverGetVersion(&mut version))) }
        .map_err(none)?;
    match version as u32 / 1000 {
        major @ OLDEST.. => Ok(major),
        major => Err(none(format!(
            "the driver is for CUDA {major}, and Seamline needs {OLDEST} or later"
        ))),
    }
}

/// The number of GPUs that this process can use. It is an error if there is none.
pub fn count() -> Result<usize> {
    let mut count = 0;
    start()?;
    // SAFETY: the driver has started.
    unsafe { call!(cuDeviceGetCount(&mut count)) }?;
    Ok(count as usize)
}

/// Where an address leads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Whereabouts {
    Host,
    /// Memory that the host and every GPU can use.
    Managed,
    /// The memory of the GPU of this number.
    Device(i32),
}

/// Asks the driver, unless the process has not even loaded it.
pub(crate) fn whereabouts(address: *mut u8) -> Whereabouts {
    use sys::CUpointer_attribute::*;
    // SAFETY: this loads nothing, and only takes a handle that is given back at once.
    let is_loaded = unsafe {
        let handle = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        !handle.is_null() && libc::dlclose(handle) == 0
    };
    let mut kinds = [
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
    ];
    let mut values = [0i32; 3];
    let mut places = values.each_mut().map(|value| std::ptr::from_mut(value).cast::<c_void>());
    // SAFETY: each of these attributes fits its place. The call takes any address, and leaves zeros
    // for one that it does not know.
    let is_known = is_loaded
        && unsafe {
            call!(cuPointerGetAttributes(
                3,
                kinds.as_mut_ptr(),
                places.as_mut_ptr(),
                address.addr() as u64
            ))
        }
        .is_ok();
    match values {
        [_, 1, _] if is_known => Whereabouts::Managed,
        [kind, _, number] if is_known && kind == sys::CUmemorytype::CU_MEMORYTYPE_DEVICE as i32 => {
            Whereabouts::Device(number)
        }
        _ => Whereabouts::Host,
    }
}
