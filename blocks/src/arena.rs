//! Memory that other ranks of the node can map: one anonymous file for each rank.
//! It has no name, so nothing is left after a crash, and it grows without a collective call.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};

use rustix::fs::{FallocateFlags, MemfdFlags};
use rustix::mm::{MapFlags, ProtFlags};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::gpu::{Gpu, Registration};

pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// Linux 6.1 and later back a range with huge pages on this advice, even where shared memory gets
/// none by default. Older kernels refuse it, which only costs speed.
const MADV_COLLAPSE: i32 = 25;

/// This rank's shareable memory.
#[derive(Debug)]
pub struct Arena {
    file: File,
    end: Mutex<u64>,
}

/// What another process needs to find an arena, and to be sure that it found the right one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArenaKey {
    process: u32,
    descriptor: i32,
    inode: (u64, u64),
}

/// The place of one allocation in its arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Extent {
    offset: u64,
    len: usize,
}

/// The arena of another rank on this node.
#[derive(Debug)]
pub struct PeerArena(File);

/// One allocation, mapped into this process. Dropping its owner's mapping frees the memory.
#[derive(Debug)]
pub struct Mapping {
    start: NonNull<u8>,
    extent: Extent,
    owner: Option<Arc<Arena>>,
    pinned: OnceLock<Registration>,
}

// SAFETY: a mapping hands out only raw pointers and atomics, and may be unmapped by any thread.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Extent {
    /// Its size.
    pub fn bytes(&self) -> usize {
        self.len
    }
}

impl Arena {
    /// An empty arena.
    pub fn new() -> Result<Arc<Self>> {
        let file = rustix::fs::memfd_create("seamline", MemfdFlags::CLOEXEC)
            .map_err(|cause| Error::Memory { bytes: 0, cause: cause.into() })?;
        Ok(Arc::new(Self { file: file.into(), end: Mutex::new(0) }))
    }

    /// The key with which other ranks of the node open this arena.
    pub fn key(&self) -> io::Result<ArenaKey> {
        let metadata = self.file.metadata()?;
        let inode = (metadata.dev(), metadata.ino());
        Ok(ArenaKey { process: std::process::id(), descriptor: self.file.as_raw_fd(), inode })
    }

    /// At least `bytes` zeroed bytes, starting on a page.
    pub fn allocate(self: &Arc<Self>, bytes: usize) -> Result<Mapping> {
        self.grow(bytes).map_err(|cause| Error::Memory { bytes, cause })
    }

    fn grow(self: &Arc<Self>, bytes: usize) -> io::Result<Mapping> {
        // The file is sparse, so without this the kernel would kill the process on first use.
        let system = rustix::system::sysinfo();
        let total = (system.totalram + system.totalswap) as usize * system.mem_unit as usize;
        if bytes > total {
            return Err(io::Error::other(format!("this node has {total}")));
        }
        let len = bytes.max(1).next_multiple_of(alignment(bytes));
        let mut end = crate::lock(&self.end);
        let offset = end.next_multiple_of(alignment(len) as u64);
        *end = offset + len as u64;
        self.file.set_len(*end)?;
        let mut mapping = Mapping::new(&self.file, Extent { offset, len })?;
        mapping.owner = Some(self.clone());
        if len >= HUGE_PAGE {
            for page in (0..len).step_by(HUGE_PAGE) {
                // SAFETY: in bounds and not yet shared. The kernel skips wholly empty ranges.
                unsafe { mapping.start.add(page).write_volatile(0) };
            }
            mapping.use_huge_pages();
        }
        Ok(mapping)
    }
}

/// Allocations large enough for a huge page take whole ones.
fn alignment(bytes: usize) -> usize {
    if bytes > HUGE_PAGE * 3 / 4 { HUGE_PAGE } else { rustix::param::page_size() }
}

impl PeerArena {
    /// Opens the arena of another process of this node and user.
    pub fn open(key: &ArenaKey) -> io::Result<Self> {
        let path = format!("/proc/{}/fd/{}", key.process, key.descriptor);
        // In another PID namespace the same path is some other file, which must not be opened.
        let metadata = std::fs::metadata(&path)?;
        if (metadata.dev(), metadata.ino()) != key.inode {
            return Err(io::ErrorKind::NotFound.into());
        }
        File::options().read(true).write(true).open(path).map(Self)
    }

    /// Maps one of its allocations.
    pub fn map(&self, extent: Extent) -> Result<Mapping> {
        let mapping = Mapping::new(&self.0, extent)
            .map_err(|cause| Error::Memory { bytes: extent.len, cause })?;
        if extent.len >= HUGE_PAGE {
            mapping.use_huge_pages();
        }
        Ok(mapping)
    }
}

impl Mapping {
    fn new(file: &File, extent: Extent) -> io::Result<Self> {
        let (len, align) = (extent.len, alignment(extent.len));
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the file goes into address space reserved just above, and only the unused ends
        // of that reservation are unmapped.
        let start = unsafe {
            let room = rustix::mm::mmap_anonymous(
                null_mut(),
                len + align,
                ProtFlags::empty(),
                MapFlags::PRIVATE,
            )?;
            let lead = room.addr().next_multiple_of(align) - room.addr();
            let start = room.byte_add(lead);
            if lead > 0 {
                rustix::mm::munmap(room, lead)?;
            }
            rustix::mm::munmap(start.byte_add(len), align - lead)?;
            rustix::mm::mmap(
                start,
                len,
                access,
                MapFlags::SHARED | MapFlags::FIXED,
                file,
                extent.offset,
            )?
        };
        let start = NonNull::new(start.cast()).expect("a mapping is not at address 0");
        Ok(Self { start, extent, owner: None, pinned: OnceLock::new() })
    }

    fn use_huge_pages(&self) {
        // SAFETY: the range is mapped, and this advice keeps its contents.
        unsafe { libc::madvise(self.start().cast(), self.extent.len, MADV_COLLAPSE) };
    }

    /// The first byte.
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// Where kernels find the first byte. The first call pins the memory.
    pub fn on(&self, gpu: &Arc<Gpu>) -> Result<*mut u8> {
        if self.pinned.get().is_none() {
            // SAFETY: the registration is dropped before the memory is unmapped.
            let pinned = unsafe { gpu.register(self.start(), self.extent.len) }?;
            self.pinned.get_or_init(|| pinned);
        }
        Ok(std::ptr::without_provenance_mut(
            self.pinned.get().map_or(0, |pinned| pinned.address as usize),
        ))
    }

    /// Where the allocation lies in its arena.
    pub fn extent(&self) -> Extent {
        self.extent
    }

    /// The word at byte `offset`, for signalling between processes.
    ///
    /// # Safety
    /// Every process may reach these eight bytes through atomics only.
    #[inline]
    pub unsafe fn word(&self, offset: usize) -> &AtomicU64 {
        assert!(offset.is_multiple_of(8) && offset + 8 <= self.extent.len);
        // SAFETY: aligned and in bounds by the assertion, and atomic by the caller's promise.
        unsafe { AtomicU64::from_ptr(self.start().add(offset).cast()) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let Extent { offset, len } = self.extent;
        self.pinned.take();
        // SAFETY: this is the range that `new` mapped, and no borrow of it outlives `self`.
        let _ = unsafe { rustix::mm::munmap(self.start().cast(), len) };
        if let Some(arena) = &self.owner {
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let _ = rustix::fs::fallocate(&arena.file, hole, offset, len as u64);
        }
    }
}
