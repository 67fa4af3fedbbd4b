//! DLPack's capsules, versioned and legacy, to and from a plain description of an array.
//! The package's `_device.py` speaks the rest of the protocol.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null_mut};

use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

const VERSION: [u32; 2] = [1, 0];

/// `DLTensor`.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *mut i64,
    strides: *mut i64,
    byte_offset: u64,
}

/// `DLManagedTensor`.
#[repr(C)]
struct Legacy {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

trait Managed {
    /// The name of its capsule, until a consumer takes it.
    const NAME: &CStr;
}

impl Managed for Legacy {
    const NAME: &CStr = c"dltensor";
}

impl Managed for Versioned {
    const NAME: &CStr = c"dltensor_versioned";
}

/// An array in DLPack's own codes. Strides are in values, and without any the last axis runs
/// fastest. A legacy capsule has no flags.
#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Description {
    address: usize,
    device: (i32, i32),
    dtype: (u8, u8, u16),
    shape: Vec<i64>,
    strides: Option<Vec<i64>>,
    flags: Option<u64>,
}

/// What a consumer is given, followed by all that it points to.
#[repr(C)]
struct Export<M> {
    managed: M,
    description: Description,
    owner: Py<PyAny>,
}

/// A consumer may call this on any thread, and even after the interpreter has ended.
unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: `wrap` boxed it, and the protocol calls a deleter once.
    let export = unsafe { Box::from_raw(managed.cast::<Export<M>>()) };
    Python::try_attach(|_| drop(export));
}

unsafe extern "C" fn delete_unless_taken<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: a capsule that still has its name still owns its tensor.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) == 1 {
            delete::<M>(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast());
        }
    }
}

fn wrap<M: Managed>(py: Python<'_>, export: Export<M>) -> PyResult<Bound<'_, PyCapsule>> {
    let pointer = NonNull::from(Box::leak(Box::new(export))).cast();
    // SAFETY: the export stays until it is deleted.
    unsafe {
        PyCapsule::new_with_pointer_and_destructor(
            py,
            pointer,
            M::NAME,
            Some(delete_unless_taken::<M>),
        )
    }
}

/// A capsule that keeps `owner` alive until its consumer lets go.
#[pyfunction]
pub fn to_capsule(
    py: Python<'_>,
    mut description: Description,
    owner: Py<PyAny>,
) -> PyResult<Bound<'_, PyCapsule>> {
    let (code, bits, lanes) = description.dtype;
    let tensor = Tensor {
        data: std::ptr::with_exposed_provenance_mut(description.address),
        device: description.device.into(),
        ndim: description.shape.len() as i32,
        code,
        bits,
        lanes,
        shape: description.shape.as_mut_ptr(),
        strides: description.strides.as_mut().map_or(null_mut(), Vec::as_mut_ptr),
        byte_offset: 0,
    };
    let context = null_mut();
    match description.flags {
        Some(flags) => {
            let managed =
                Versioned { version: VERSION, context, deleter: Some(delete), flags, tensor };
            wrap(py, Export { managed, description, owner })
        }
        None => {
            let managed = Legacy { tensor, context, deleter: Some(delete) };
            wrap(py, Export { managed, description, owner })
        }
    }
}

/// What a capsule holds. It is not taken, so the memory lives for as long as the capsule does.
#[pyfunction]
pub fn from_capsule(capsule: &Bound<'_, PyCapsule>) -> PyResult<Description> {
    // SAFETY: the name vouches for the type, every version begins with its number, and a tensor has
    // `ndim` extents and strides.
    unsafe {
        let (tensor, flags) = if capsule.is_valid_checked(Some(Versioned::NAME)) {
            let pointer = capsule.pointer_checked(Some(Versioned::NAME))?;
            let [major, _] = pointer.cast::<[u32; 2]>().read();
            if major != VERSION[0] {
                return Err(PyBufferError::new_err(format!("cannot read DLPack {major}, only 1")));
            }
            let managed = pointer.cast::<Versioned>().as_ref();
            (&managed.tensor, Some(managed.flags))
        } else {
            (&capsule.pointer_checked(Some(Legacy::NAME))?.cast::<Legacy>().as_ref().tensor, None)
        };
        let list = |first: *mut i64| (0..tensor.ndim as isize).map(move |n| *first.offset(n));
        Ok(Description {
            address: tensor.data.expose_provenance() + tensor.byte_offset as usize,
            device: tensor.device.into(),
            dtype: (tensor.code, tensor.bits, tensor.lanes),
            shape: list(tensor.shape).collect(),
            strides: (!tensor.strides.is_null()).then(|| list(tensor.strides).collect()),
            flags,
        })
    }
}
