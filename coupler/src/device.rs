//! A block's GPU: where fields live unless they say, its stream, and loops and reductions on it.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ops::Deref;
use std::sync::Arc;

use seamline_blocks::gpu::Gpu;
use seamline_blocks::{Argument, Cuda, Side, Totals, launch};

use crate::block::Block;
use crate::error::{Error, Result};
use crate::loops::complete;
use crate::session::Session;

/// Whether this process can use a GPU.
pub fn has_gpu() -> bool {
    seamline_blocks::gpu::count().is_ok_and(|count| count > 0)
}

/// Queues a body of CUDA C for every valid item of the first field, in one launch for all of this
/// rank's patches. It is compiled when it is first met with such arguments.
///
/// Each access of a field is checked. Beyond that, the body is trusted as any C is.
pub fn parallel_for_device(body: Cuda<'_>, arguments: &[Argument<'_>]) -> Result<()> {
    if arguments.iter().any(Argument::is_reduction) {
        return Err(Error::new("a loop has no sums, minima or maxima: they belong to a reduction"));
    }
    Ok(launch(body, arguments).map(drop)?)
}

/// The results of a reduction on the GPU, in the order of its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Reduced([f64; 2 * Totals::MAX_RESULTS], usize);

impl Deref for Reduced {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0[..self.1]
    }
}

/// `kind` is what all ranks must agree on, beside the fields.
pub(crate) fn reduce(
    session: &Session,
    kind: &str,
    body: Cuda<'_>,
    arguments: &[Argument<'_>],
) -> Result<Totals> {
    let locally = || {
        launch(body, arguments)?
            .ok_or_else(|| Error::new("a reduction needs a sum, a minimum or a maximum"))
    };
    complete(session, kind, |visit| Argument::fields(arguments).for_each(visit), locally)
}

impl Block {
    /// This rank's GPU: the one that is current on this thread when it is first needed, or else the
    /// first that the process sees. It is an error if there is none.
    pub fn gpu(&self) -> Result<&Arc<Gpu>> {
        Ok(self.session.net.home.gpu()?)
    }

    /// Chooses where Seamline allocates the fields over grids and points that are declared from
    /// here on, unless they say otherwise.
    pub fn allocate_on(&self, side: Side) -> Result<()> {
        if side == Side::Device {
            self.gpu()?;
        }
        self.session.side.set(side);
        Ok(())
    }

    /// Names the `cudaStream_t` on which the solver uses its fields. Seamline then queues its own
    /// work there, and no longer waits for the whole GPU.
    ///
    /// # Safety
    /// The stream is of this rank's GPU, and stays valid until it is replaced or the block finishes.
    pub unsafe fn set_stream(&self, stream: *mut c_void) -> Result<()> {
        self.session.check_open()?;
        // SAFETY: by the caller's promise.
        Ok(unsafe { self.gpu()?.set_stream(Some(stream)) }?)
    }

    /// Runs a body of CUDA C once for each item of the first field on all ranks, and gives the sums,
    /// minima and maxima that it adds to. The bits do not depend on the ranks. Collective.
    pub fn reduce_device(&self, body: Cuda<'_>, arguments: &[Argument<'_>]) -> Result<Reduced> {
        let (totals, mut reduced) =
            (reduce(&self.session, body.text, body, arguments)?, Reduced(Default::default(), 0));
        for (room, result) in reduced.0.iter_mut().zip(totals.results(arguments)) {
            (*room, reduced.1) = (result, reduced.1 + 1);
        }
        Ok(reduced)
    }
}

impl Session {
    /// Waits for the GPU's last work, if there is one, and lets go of the solver's stream.
    pub(crate) fn leave_gpu(&self) -> Result<()> {
        // SAFETY: no stream is given.
        self.net.home.open_gpu().map_or(Ok(()), |gpu| Ok(unsafe { gpu.set_stream(None) }?))
    }
}
