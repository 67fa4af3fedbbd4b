//! Lays a field onto the arrays that a solver hands over, and checks that they fit.

use std::sync::Arc;

use crate::error::Result;
use crate::gpu::Gpu;
use crate::gpu::driver::{Whereabouts, whereabouts};
use crate::grid::Grid;
use crate::header::Header;
use crate::points::Points;
use crate::region::Region;
use crate::solver_array::SolverArray;

/// The items of one array of a field, the address of the first, and its strides.
pub(crate) type Located = (Region, *mut u8, [isize; 6]);

/// The items of each array of a field: patch by patch, and within a patch part by part.
pub(crate) fn stored<'a>(grid: &'a Grid, header: &'a Header) -> impl Iterator<Item = Region> + 'a {
    let dim = grid.dim();
    grid.patches().iter().flat_map(move |patch| {
        (0..header.centring.parts(dim)).map(move |part| header.stored(&patch.cells, part, dim))
    })
}

/// Checks that arrays are in the memory of the field's GPU, or of the host if it has none.
pub(crate) fn check_side(
    header: &Header,
    gpu: Option<&Arc<Gpu>>,
    located: &[Located],
) -> Result<()> {
    for (number, &(_, first, _)) in located.iter().enumerate() {
        let problem = match (whereabouts(first), gpu) {
            (Whereabouts::Device(_), None) => {
                "is in GPU memory, but the field is declared on the host".into()
            }
            (Whereabouts::Host, Some(_)) => {
                "is not in GPU memory, but the field is declared on the device".into()
            }
            (Whereabouts::Device(its), Some(gpu)) if its != gpu.number => {
                format!("is on GPU {its}, but this rank uses GPU {}", gpu.number)
            }
            // Asking takes a while, and a CPU solver may rebind thousands of arrays in every step.
            (_, None) => break,
            _ => continue,
        };
        return Err(header.error(format!("array {number} {problem}")));
    }
    Ok(())
}

pub(crate) fn locate(grid: &Grid, header: &Header, arrays: &[SolverArray]) -> Result<Vec<Located>> {
    let fit = |number: usize, extents: &[usize]| {
        let (array, refuse) =
            (&arrays[number], |problem| header.error(format!("array {number} {problem}")));
        if array.data_type != header.data_type {
            return Err(refuse(format!("holds {}, not {}", array.data_type, header.data_type)));
        }
        array.locate(extents).map_err(refuse)
    };
    let spread = |given: &[isize]| {
        let (mut strides, dim, extras) = ([0; 6], grid.dim(), header.shape.len());
        strides[..dim].copy_from_slice(&given[..dim]);
        strides[3..3 + extras].copy_from_slice(&given[dim..dim + extras]);
        strides
    };
    let (patches, block_len) = (grid.patches().len(), grid.points().and_then(Points::block_len));
    let needed = if grid.points().is_some() { 1 } else { stored(grid, header).count() };
    if patches == 0 && arrays.len() <= needed {
        return Ok(Vec::new());
    }
    if arrays.len() != needed {
        let given = arrays.len();
        return Err(header.error(match grid.points() {
            Some(_) => format!("needs one array for this rank's points, but was given {given}"),
            None => format!(
                "needs {needed} arrays for this rank's {patches} patches, but was given {given}: hand over the solver's own `patches`, or raise `max_patch`"
            ),
        }));
    }
    if let Some(block_len) = block_len {
        let (first, strides) = fit(0, &[&[block_len], &header.shape[..], &[patches]].concat())?;
        let bytes = strides[strides.len() - 1] * header.data_type.size() as isize;
        let block = |(region, n): (Region, isize)| {
            (region, first.wrapping_offset(n * bytes), spread(&strides))
        };
        return Ok(stored(grid, header).zip(0..).map(block).collect());
    }
    let array = |(number, region): (usize, Region)| {
        let (first, strides) =
            fit(number, &[&region.extents()[..grid.dim()], &header.shape].concat())?;
        Ok((region, first, spread(&strides)))
    };
    stored(grid, header).enumerate().map(array).collect()
}
