//! The MPI calls that Seamline makes. Nearly all are non-blocking, so that every wait is ours:
//! it can sleep, say what it waits for, and give up when another rank fails.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::null_mut;

use mpi::datatype::Equivalence;
use mpi::ffi;
use mpi::raw::{AsRaw, FromRaw};
use mpi::topology::{Communicator, Group, SimpleCommunicator};
use seamline_blocks::Rank;

use super::tag;
use crate::error::{Error, Result};

/// A communicator. It is freed only by [`close`], since a rank that fails must not wait for others.
pub(crate) struct Comm(ManuallyDrop<SimpleCommunicator>);

/// An operation in flight, or none.
pub(crate) struct Request(Option<ffi::MPI_Request>);

/// How [`Comm::start_reduce`] combines numbers.
#[derive(Clone, Copy)]
pub(crate) enum Combine {
    Sum,
    Max,
}

/// Initialises MPI unless the solver has, and says whether it did.
pub(super) fn initialise() -> Result<bool> {
    if mpi::is_finalized() {
        return Err(Error::new(
            "cannot join: MPI has been finalised, and a process joins only once",
        ));
    }
    let is_ours = !mpi::is_initialized();
    if is_ours {
        // SAFETY: MPI is not yet initialised, and allows null arguments.
        unsafe { ffi::MPI_Init_thread(null_mut(), null_mut(), ffi::RSMPI_THREAD_FUNNELED, &mut 0) };
    }
    Ok(is_ours)
}

/// Frees communicators that are not used again, unless the solver has finalised MPI already.
pub(super) fn close<const N: usize>(comms: [&Comm; N], finalise: bool) {
    if mpi::is_finalized() {
        return;
    }
    // SAFETY: the session calls this once, and refuses every later call that would use MPI.
    unsafe {
        for comm in comms {
            ffi::MPI_Comm_free(&mut comm.raw());
        }
        if finalise {
            ffi::MPI_Finalize();
        }
    }
}

/// Whether the MPI in use says that it takes device pointers. Open MPI and MPICH have this call.
pub(crate) fn is_cuda_aware() -> bool {
    // SAFETY: where the symbol exists, it is a function of this type.
    unsafe {
        let symbol = libc::dlsym(libc::RTLD_DEFAULT, c"MPIX_Query_cuda_support".as_ptr());
        std::mem::transmute::<*mut c_void, Option<extern "C" fn() -> c_int>>(symbol)
            .is_some_and(|query| query() == 1)
    }
}

fn count(len: usize) -> c_int {
    c_int::try_from(len).expect("messages are cut or refused below 2 GiB")
}

/// Calls a function that starts a request.
fn start(call: impl FnOnce(*mut ffi::MPI_Request) -> c_int) -> Request {
    let mut request = MaybeUninit::uninit();
    call(request.as_mut_ptr());
    // SAFETY: MPI has set the request, or else aborted the job.
    Request(Some(unsafe { request.assume_init() }))
}

impl Request {
    pub const NONE: Self = Self(None);

    /// Whether the operation was still in flight when last asked.
    pub fn is_pending(&self) -> bool {
        self.0.is_some()
    }

    /// Whether the operation is over. Asking lets MPI make progress.
    #[inline]
    pub fn is_done(&mut self) -> bool {
        let Some(request) = &mut self.0 else { return true };
        let mut done = 0;
        // SAFETY: the request is live.
        unsafe { ffi::MPI_Test(request, &mut done, ffi::RSMPI_STATUS_IGNORE) };
        if done != 0 {
            self.0 = None;
        }
        done != 0
    }
}

impl Comm {
    /// The given ranks of `parent`, in that order. Only they take part in the call.
    pub(super) fn of_ranks(parent: &impl Communicator, ranks: &[i32]) -> Self {
        let comm = parent.split_by_subgroup_with_tag(&parent.group().include(ranks), tag::GROUP);
        Self(ManuallyDrop::new(comm.expect("this rank is among them")))
    }

    pub(super) fn copy_of(comm: &impl Communicator) -> Self {
        Self(ManuallyDrop::new(comm.duplicate()))
    }

    /// The ranks that MPI says share this node.
    pub(super) fn on_node(&self) -> Self {
        Self(ManuallyDrop::new(self.0.split_shared(0)))
    }

    /// The communicator behind a Fortran handle, which stays the caller's to free.
    pub fn from_handle(handle: i32) -> Result<ManuallyDrop<SimpleCommunicator>> {
        if !mpi::is_initialized() || mpi::is_finalized() {
            return Err(Error::new("a communicator was given to `join`, but MPI is not running"));
        }
        // SAFETY: MPI is running, and itself reports a handle that is not live. The result is never freed.
        unsafe {
            Ok(ManuallyDrop::new(match ffi::RSMPI_Comm_f2c(handle) {
                raw if raw == ffi::RSMPI_COMM_NULL || raw == std::mem::zeroed() => {
                    return Err(Error::new(format!(
                        "the handle {handle} given to `join` is no communicator"
                    )));
                }
                raw if raw == ffi::RSMPI_COMM_WORLD => SimpleCommunicator::world(),
                raw if raw == ffi::RSMPI_COMM_SELF => SimpleCommunicator::self_comm(),
                raw => SimpleCommunicator::from_raw(raw),
            }))
        }
    }

    /// Its Fortran handle.
    pub fn handle(&self) -> i32 {
        // SAFETY: the communicator is live.
        unsafe { ffi::RSMPI_Comm_c2f(self.raw()) }
    }

    pub fn inner(&self) -> &SimpleCommunicator {
        &self.0
    }

    fn raw(&self) -> ffi::MPI_Comm {
        self.0.as_raw()
    }

    pub fn rank(&self) -> Rank {
        Rank(self.0.rank() as u32)
    }

    pub fn size(&self) -> usize {
        self.0.size() as usize
    }

    /// The sender and the length of a message with this tag that has arrived, if one has.
    pub fn probe(&self, tag: i32) -> Option<(Rank, usize)> {
        let (mut found, mut status, mut bytes) = (0, MaybeUninit::uninit(), 0);
        // SAFETY: MPI fills in the status where it finds a message.
        unsafe {
            ffi::MPI_Iprobe(
                ffi::RSMPI_ANY_SOURCE,
                tag,
                self.raw(),
                &mut found,
                status.as_mut_ptr(),
            );
            (found != 0).then(|| {
                ffi::MPI_Get_count(status.as_ptr(), ffi::RSMPI_UINT8_T, &mut bytes);
                (Rank(status.assume_init().MPI_SOURCE as u32), bytes as usize)
            })
        }
    }
}

/// Each of these needs its memory to stay valid, and untouched, until its request is done.
impl Comm {
    /// With `until_received`, the request is done only once the receiver has taken the message.
    pub unsafe fn start_send(
        &self,
        data: *const u8,
        bytes: usize,
        to: Rank,
        tag: i32,
        until_received: bool,
    ) -> Request {
        let send = if until_received { ffi::MPI_Issend } else { ffi::MPI_Isend };
        // SAFETY: by the caller's promise.
        start(|request| unsafe {
            send(
                data.cast(),
                count(bytes),
                ffi::RSMPI_UINT8_T,
                to.0 as c_int,
                tag,
                self.raw(),
                request,
            )
        })
    }

    pub unsafe fn start_receive(
        &self,
        data: *mut u8,
        bytes: usize,
        from: Rank,
        tag: i32,
    ) -> Request {
        // SAFETY: by the caller's promise.
        start(|request| unsafe {
            ffi::MPI_Irecv(
                data.cast(),
                count(bytes),
                ffi::RSMPI_UINT8_T,
                from.0 as c_int,
                tag,
                self.raw(),
                request,
            )
        })
    }

    pub(super) unsafe fn start_broadcast(&self, data: &mut [u8], root: Rank) -> Request {
        let (len, data) = (count(data.len()), data.as_mut_ptr().cast::<c_void>());
        // SAFETY: by the caller's promise.
        start(|request| unsafe {
            ffi::MPI_Ibcast(data, len, ffi::RSMPI_UINT8_T, root.0 as c_int, self.raw(), request)
        })
    }

    pub(super) unsafe fn start_reduce<T: Equivalence>(
        &self,
        mine: &[T],
        all: &mut [T],
        how: Combine,
    ) -> Request {
        let (len, mine, all) =
            (count(all.len()), mine[..all.len()].as_ptr().cast(), all.as_mut_ptr().cast());
        // SAFETY: by the caller's promise.
        start(|request| unsafe {
            let op = match how {
                Combine::Sum => ffi::RSMPI_SUM,
                Combine::Max => ffi::RSMPI_MAX,
            };
            let kind = T::equivalent_datatype().as_raw();
            ffi::MPI_Iallreduce(mine, all, len, kind, op, self.raw(), request)
        })
    }

    /// `all` has room for `mine` from each rank.
    pub(super) unsafe fn start_gather_even(&self, mine: &[c_int], all: &mut [c_int]) -> Request {
        let (len, mine, all) = (count(mine.len()), mine.as_ptr().cast(), all.as_mut_ptr().cast());
        // SAFETY: by the caller's promise.
        start(|request| unsafe {
            ffi::MPI_Iallgather(
                mine,
                len,
                ffi::RSMPI_INT32_T,
                all,
                len,
                ffi::RSMPI_INT32_T,
                self.raw(),
                request,
            )
        })
    }

    /// `all` has room for `lens[n]` bytes of rank n at `starts[n]`.
    pub(super) unsafe fn start_gather(
        &self,
        mine: &[u8],
        all: &mut [u8],
        lens: &[c_int],
        starts: &[c_int],
    ) -> Request {
        let (len, mine, all) = (count(mine.len()), mine.as_ptr().cast(), all.as_mut_ptr().cast());
        // SAFETY: by the caller's promise.
        start(|request| unsafe {
            let byte = ffi::RSMPI_UINT8_T;
            ffi::MPI_Iallgatherv(
                mine,
                len,
                byte,
                all,
                lens.as_ptr(),
                starts.as_ptr(),
                byte,
                self.raw(),
                request,
            )
        })
    }
}
