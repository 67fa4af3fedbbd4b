//! The memory of a status page: a sealed memfd that several processes map.
//! It holds only atomics, so no bytes that the other process writes can make it invalid.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::ops::Deref;
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::{io, process};

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, ftruncate, memfd_create};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use super::{Gate, MESSAGE_BYTES, Tally};

/// The name of the memfd. Its number changes with [`Layout`], since a solver and the launcher
/// may come from different builds.
const NAME: &str = "seamline-page-2";
const BYTES: usize = size_of::<Layout>();

#[repr(C)]
pub(super) struct Layout {
    pub window: AtomicU64,
    pub gate: Gate,
    pub wait: AtomicU64,
    pub waits: AtomicU64,
    pub failed_at: AtomicU64,
    /// Tells this page from any other that an address might lead to.
    pub mark: AtomicU64,
    pub stage: AtomicU32,
    pub hold: AtomicU32,
    pub pid: AtomicU32,
    pub is_adopted: AtomicU32,
    pub cause: AtomicU32,
    pub message_bytes: AtomicU32,
    pub message: [AtomicU8; MESSAGE_BYTES],
    pub tally: Tally,
}

pub(super) struct Memory {
    mapping: Mapping,
    file: OwnedFd,
}

struct Mapping(NonNull<Layout>);

// SAFETY: a mapping belongs to no thread.
unsafe impl Send for Mapping {}
// SAFETY: it is reached only through atomics.
unsafe impl Sync for Mapping {}

impl Memory {
    pub fn create(is_inherited: bool) -> io::Result<Self> {
        let exec = if is_inherited { MemfdFlags::empty() } else { MemfdFlags::CLOEXEC };
        let file = memfd_create(NAME, MemfdFlags::ALLOW_SEALING | exec)?;
        ftruncate(&file, BYTES as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        Self::map(file)
    }

    /// Maps the page that a process has open, and touches nothing that is not a page.
    pub fn open(pid: &str, fd: &str) -> Option<Self> {
        let link = format!("/proc/{pid}/fd/{fd}");
        if fs::read_link(&link).ok()?.to_str()? != format!("/memfd:{NAME} (deleted)") {
            return None;
        }
        let file = File::options().read(true).write(true).open(link).ok()?;
        (file.metadata().ok()?.len() == BYTES as u64).then(|| Self::map(file.into()).ok())?
    }

    /// A second mapping of the same page.
    pub fn again(&self) -> io::Result<Self> {
        Self::map(self.file.try_clone()?)
    }

    fn map(file: OwnedFd) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses the address, so the mapping overlaps nothing.
        let start = unsafe { mmap(ptr::null_mut(), BYTES, access, MapFlags::SHARED, &file, 0) }?;
        let mapping = Mapping(NonNull::new(start.cast()).expect("mmap never gives null"));
        Ok(Self { mapping, file })
    }

    /// `PID:FD` of this process's file.
    pub fn address(&self) -> String {
        format!("{}:{}", process::id(), self.file.as_raw_fd())
    }
}

impl Deref for Memory {
    type Target = Layout;

    #[inline]
    fn deref(&self) -> &Layout {
        // SAFETY: the mapping is aligned, lives as long as `self`, and covers a file that is
        // sealed at the size of a `Layout`, for which any bytes are valid.
        unsafe { self.mapping.0.as_ref() }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and no reference to it outlives `self`.
        let _ = unsafe { munmap(self.0.as_ptr().cast(), BYTES) };
    }
}
