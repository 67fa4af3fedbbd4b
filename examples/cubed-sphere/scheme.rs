//! The loops of a Runge-Kutta step, on the side where the fields live.

use seamline::{Argument, Cuda, Field, Result, Side, cuda, parallel_for, parallel_for_device};

use crate::flux;

const FLUX: Cuda<'_> = Cuda { text: include_str!("flux.cu"), file: "flux.cu", line: 1 };

pub struct Scheme {
    pub h: Field<f64>,
    pub old: Field<f64>,
    pub rate: Field<f64>,
    pub area: Field<f64>,
    pub stream: Field<f64>,
    /// The cells along a zone's edge.
    pub cells: i32,
}

impl Scheme {
    /// Keeps `h` as it is at the start of the step.
    pub fn begin_step(&self) -> Result<()> {
        let Self { h, old, .. } = self;
        if h.side() == Side::Device {
            let arguments = [Argument::overwrite("old", old), Argument::read("h", h)];
            return parallel_for_device(cuda! {"old(i, j) = h(i, j);"}, &arguments);
        }
        parallel_for((old.write()?, h.read()?), |tile, (mut old, h)| {
            tile.cells.indices().for_each(|at| old[at] = h[at]);
        })
    }

    /// Sets `h` to its value `dt` after the start of the step, at the rate that it has now.
    pub fn stage(&self, dt: f64) -> Result<()> {
        let Self { h, old, rate, area, stream, cells } = self;
        if h.side() == Side::Device {
            let arguments = [
                Argument::overwrite("rate", rate),
                Argument::read("h", h),
                Argument::read("stream", stream),
                Argument::read("area", area),
                Argument::option("CELLS", *cells),
                Argument::Prelude(FLUX),
            ];
            parallel_for_device(
                cuda! {"rate(i, j) = inflow(h, stream, i, j) / area(i, j);"},
                &arguments,
            )?;
            let arguments = [
                Argument::write("h", h),
                Argument::read("old", old),
                Argument::read("rate", rate),
                Argument::value("dt", dt),
            ];
            return parallel_for_device(
                cuda! {"h(i, j) = old(i, j) + dt * rate(i, j);"},
                &arguments,
            );
        }
        let fields = (rate.write()?, h.read()?, stream.read()?, area.read()?);
        parallel_for(fields, |tile, (mut rate, h, stream, area)| {
            for at in tile.cells.indices() {
                rate[at] = flux::inflow(&h, &stream, at, *cells) / area[at];
            }
        })?;
        parallel_for((h.write()?, old.read()?, rate.read()?), |tile, (mut h, old, rate)| {
            tile.cells.indices().for_each(|at| h[at] = old[at] + dt * rate[at]);
        })
    }
}
