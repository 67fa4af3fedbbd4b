//! The memory of a status page: a sealed memfd that two processes map, or a private stand-in.
//! It holds only atomics, so no bytes that the other process writes can make it invalid.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::ops::Deref;
use std::os::fd::{AsFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::{io, mem};

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, ftruncate, memfd_create};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use super::MESSAGE_BYTES;

/// The name of the memfd. Its number changes with [`Layout`], since a solver and the launcher
/// may come from different builds.
const NAME: &str = "seamline-page-1";
const BYTES: usize = size_of::<Layout>();

#[repr(C)]
pub(super) struct Layout {
    pub window: AtomicU64,
    pub wait: AtomicU64,
    pub waits: AtomicU64,
    pub failed_at: AtomicU64,
    pub stage: AtomicU32,
    pub pid: AtomicU32,
    pub cause: AtomicU32,
    pub message_bytes: AtomicU32,
    pub message: [AtomicU8; MESSAGE_BYTES],
}

pub(super) enum Memory {
    Shared(Mapping),
    Private(Box<Layout>),
}

pub(super) struct Mapping(NonNull<Layout>);

// SAFETY: a mapping belongs to no thread.
unsafe impl Send for Mapping {}
// SAFETY: it is reached only through atomics.
unsafe impl Sync for Mapping {}

impl Memory {
    pub fn private() -> Self {
        // SAFETY: zero is a valid value of every atomic integer.
        Self::Private(Box::new(unsafe { mem::zeroed() }))
    }

    pub fn create() -> io::Result<(Self, OwnedFd)> {
        let file = memfd_create(NAME, MemfdFlags::ALLOW_SEALING)?;
        ftruncate(&file, BYTES as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        Ok((Self::map(&file)?, file))
    }

    /// Maps the page behind a link in `/proc`, and touches nothing that is not a page.
    pub fn open(link: &str) -> Option<Self> {
        if fs::read_link(link).ok()?.to_str()? != format!("/memfd:{NAME} (deleted)") {
            return None;
        }
        let file = File::options().read(true).write(true).open(link).ok()?;
        (file.metadata().ok()?.len() == BYTES as u64).then(|| Self::map(&file).ok())?
    }

    fn map(file: impl AsFd) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the address, so the mapping overlaps nothing.
        let start = unsafe { mmap(ptr::null_mut(), BYTES, access, MapFlags::SHARED, file, 0) }?;
        Ok(Self::Shared(Mapping(NonNull::new(start.cast()).expect("mmap never gives null"))))
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Shared(_))
    }
}

impl Deref for Memory {
    type Target = Layout;

    #[inline]
    fn deref(&self) -> &Layout {
        match self {
            // SAFETY: the mapping is aligned, lives as long as `self`, and covers a file that is
            // sealed at the size of a `Layout`, for which any bytes are valid.
            Self::Shared(mapping) => unsafe { mapping.0.as_ref() },
            Self::Private(layout) => layout,
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and no reference to it outlives `self`.
        let _ = unsafe { munmap(self.0.as_ptr().cast(), BYTES) };
    }
}
