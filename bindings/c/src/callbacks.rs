//! Custom maps and transfers: the solver's functions, which Seamline calls, and its tables.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};

use seamline::{DataType, Donor, Error, RawArray, Site, Turn};
use seamline_blocks::MAX_INDEX;

use crate::arguments::{list, name_of, natural, required};
use crate::arrays::{seamline_type, stated_type};
use crate::handles::seamline_block;
use crate::status::{Failure, Result, call, in_fallible_callback, seamline_status};
use crate::views::seamline_view;

/// One item of a link's target: a valid one, or a ghost that no patch covers.
#[repr(C)]
pub struct seamline_site {
    pub index: [c_int; 3],
    pub zone: c_int,
    /// In a field on all faces or edges, the axis that it belongs to; else 0.
    pub part: c_int,
}

/// The source of one target item.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct seamline_donor {
    pub index: [c_int; 3],
    pub zone: c_int,
    /// The source axis that each target axis runs along: 1 for i, 2 for j, 3 for k, negative for
    /// backwards, and 0 for the rest. Aligned, face and edge fields need it.
    pub axes: [c_int; 3],
    /// A flag: the item has no source.
    pub none: c_int,
}

/// Sets the donor of each of `count` sites that has one. All start with only `none` set.
/// Returns 0, or anything else to fail the run.
pub type seamline_map_function = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        count: i64,
        sites: *const seamline_site,
        donors: *mut seamline_donor,
    ) -> seamline_status,
>;

/// Writes one box of the target from the source's values, which are laid on the target's indices
/// but not converted. The views last for the call. Returns 0, or anything else to fail the run.
pub type seamline_transfer_function = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        values: *const seamline_view,
        target: *const seamline_view,
    ) -> seamline_status,
>;

impl seamline_donor {
    fn to_donor(self) -> Result<Option<Donor>> {
        if self.none != 0 {
            return Ok(None);
        }
        let axes = (self.axes != [0; 3]).then(|| turn(self.axes)).transpose()?;
        Ok(Some(Donor {
            zone: natural(self.zone, "zone")? as u32,
            index: self.index,
            axes,
            dim: 3,
        }))
    }
}

fn turn(axes: [c_int; 3]) -> Result<Turn> {
    let stated = axes.iter().rposition(|&axis| axis != 0).map_or(0, |last| last + 1);
    let names = axes.map(|axis| match axis {
        -3..=3 => ["-k", "-j", "-i", "", "i", "j", "k"][(axis + 3) as usize],
        _ => "",
    });
    Turn::parse(&names[..stated]).map_err(|_| {
        Failure::argument(format!("a donor has axes {axes:?}: give ±1, ±2 or ±3, each once"))
    })
}

/// Registers the function behind `map = { custom = name }`. It runs only during the start, and gets
/// `context` as its first argument.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_map(
    block: seamline_block,
    name: *const c_char,
    function: seamline_map_function,
    context: *mut c_void,
) -> seamline_status {
    call("seamline_map", || {
        let function = required(function, "function")?;
        let site = |&Site { zone, index, part }: &Site| seamline_site {
            index,
            zone: zone as c_int,
            part: part as c_int,
        };
        let ask = move |sites: &[Site]| {
            let sites: Vec<_> = sites.iter().map(site).collect();
            let nothing = seamline_donor { index: [0; 3], zone: 0, axes: [0; 3], none: 1 };
            let mut donors = vec![nothing; sites.len()];
            // SAFETY: the function is the solver's, and gets as many donors as sites.
            in_fallible_callback(|| unsafe {
                function(context, sites.len() as i64, sites.as_ptr(), donors.as_mut_ptr())
            })?;
            let donors = donors.into_iter().map(seamline_donor::to_donor);
            donors.collect::<Result<_>>().map_err(|failure| Error::new(failure.message))
        };
        // SAFETY: the caller passes text or null.
        Ok(block.get()?.map_batches(unsafe { name_of(name) }?, ask)?)
    })
}

/// As `seamline_map`, from `count` targets and their sources. Each rank gives any share of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_map_table(
    block: seamline_block,
    name: *const c_char,
    count: i64,
    sites: *const seamline_site,
    donors: *const seamline_donor,
) -> seamline_status {
    call("seamline_map_table", || {
        let (block, limit) = (block.get()?, MAX_INDEX as usize);
        // SAFETY: the caller passes text or null, and `count` sites and donors.
        let (name, sites, donors) = unsafe {
            (
                name_of(name)?,
                list(sites, count, limit, "sites")?,
                list(donors, count, limit, "donors")?,
            )
        };
        let mut rows = Vec::new();
        for (site, donor) in sites.iter().zip(donors) {
            let (zone, part) = (natural(site.zone, "zone")? as u32, natural(site.part, "part")?);
            let site = Site { zone, index: site.index, part };
            rows.extend(donor.to_donor()?.map(|donor| (site, donor)));
        }
        Ok(block.map_table(name, rows)?)
    })
}

/// As `seamline_map`, from `count` entries of weighted rows: each adds its weight times its source
/// to its target. Each rank gives any share of them. An item is a point's id, or a grid's nth item
/// from 0, with i running fastest, zone by zone. After the start, new rows wait for
/// `seamline_replan`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_map_rows(
    block: seamline_block,
    name: *const c_char,
    count: i64,
    targets: *const i64,
    sources: *const i64,
    weights: *const f64,
) -> seamline_status {
    call("seamline_map_rows", || {
        let (block, limit) = (block.get()?, u32::MAX as usize);
        // SAFETY: the caller passes text or null, and `count` targets, sources and weights.
        let (name, targets, sources, weights) = unsafe {
            (
                name_of(name)?,
                list(targets, count, limit, "targets")?,
                list(sources, count, limit, "sources")?,
                list(weights, count, limit, "weights")?,
            )
        };
        Ok(block.map_rows(name, targets, sources, weights)?)
    })
}

fn check_type(array: &RawArray, stated: Option<DataType>, end: &str) -> seamline::Result<()> {
    match stated.filter(|&stated| stated != array.data_type) {
        Some(stated) => Err(Error::new(format!(
            "the transfer takes a {end} of {stated}, but the link's holds {}",
            array.data_type
        ))),
        None => Ok(()),
    }
}

/// Registers the function behind `transfer = { custom = name }`, in the target's block. It gets
/// `context` as its first argument. A link between fields of other types fails the run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn seamline_transfer(
    block: seamline_block,
    name: *const c_char,
    source_type: seamline_type,
    target_type: seamline_type,
    function: seamline_transfer_function,
    context: *mut c_void,
) -> seamline_status {
    call("seamline_transfer", || {
        let function = required(function, "function")?;
        let (source_type, target_type) = (stated_type(source_type)?, stated_type(target_type)?);
        let apply = move |values: RawArray, target: RawArray| {
            check_type(&values, source_type, "source")?;
            check_type(&target, target_type, "target")?;
            let [values, target] = [&values, &target].map(seamline_view::new);
            // SAFETY: the function is the solver's, and gets the context that came with it.
            in_fallible_callback(|| unsafe { function(context, &values, &target) })
        };
        // SAFETY: the caller passes text or null.
        Ok(block.get()?.transfer_arrays(unsafe { name_of(name) }?, apply)?)
    })
}
