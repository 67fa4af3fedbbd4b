//! ESMF and SCRIP weight files. Each rank of the target's block reads one stretch of the entries,
//! and applies the file's normalisation and masks to it.

use std::ops::Range;
use std::path::Path;

use netcdf_reader::{NcFile, NcSliceInfo, NcSliceInfoElem};
use seamline_blocks::AnyField;
use seamline_mappings::PlanError;
use seamline_mappings::sparse::{Items, Request, Term};

use super::checked::Checked;
use crate::net::Net;
use crate::registry::Registry;

/// The names of one convention. Pairs are for the source and the target.
struct Names {
    weights: &'static str,
    indices: [&'static str; 2],
    sizes: [&'static str; 2],
    masks: [&'static str; 2],
    areas: [&'static str; 2],
    fraction: &'static str,
}

const CONVENTIONS: [Names; 2] = [
    Names {
        weights: "S",
        indices: ["col", "row"],
        sizes: ["n_a", "n_b"],
        masks: ["mask_a", "mask_b"],
        areas: ["area_a", "area_b"],
        fraction: "frac_b",
    },
    Names {
        weights: "remap_matrix",
        indices: ["src_address", "dst_address"],
        sizes: ["src_grid_size", "dst_grid_size"],
        masks: ["src_grid_imask", "dst_grid_imask"],
        areas: ["src_grid_area", "dst_grid_area"],
        fraction: "dst_grid_frac",
    },
];

/// Both conventions give the shape of each grid under these names.
const SHAPES: [&str; 2] = ["src_grid_dims", "dst_grid_dims"];

/// NetCDF fills what was never written with values beyond this.
const UNWRITTEN: f64 = 1e30;

/// The most values that are read at once, and the most cells that a file may count.
const SLAB: u64 = 1 << 20;
const MAX_CELLS: f64 = 1e15;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

struct File {
    file: NcFile,
    names: &'static Names,
}

/// This rank's share of the file's terms. The first point at each end has the id in `bases`.
pub(super) fn read(
    net: &Net,
    registry: &Registry,
    checked: &Checked,
    path: &Path,
    bases: [i64; 2],
) -> Result<Vec<Term>, PlanError> {
    let damaged = |cause| {
        PlanError::new(
            format!("{}: {cause}", path.display()),
            "`weights` names an ESMF or SCRIP file in NetCDF",
        )
    };
    let file = File::open(path).map_err(damaged)?;
    let ends = [&checked.link.from, &checked.link.to].into_iter().enumerate();
    for (n, end) in ends.filter(|(_, end)| end.block == net.block) {
        file.check_fit(n, &net.case.end_name(end), &registry.fields[&end.field], bases[n])?;
    }
    if checked.link.to.block != net.block {
        return Ok(Vec::new());
    }
    let (rank, ranks) = (u128::from(net.home.rank.0), net.block_ranks().len() as u128);
    let share = |count: u64| {
        (u128::from(count) * rank / ranks) as u64..(u128::from(count) * (rank + 1) / ranks) as u64
    };
    let mut terms = file
        .terms(share, Request::takes_shares([&checked.from.0, &checked.to.0]))
        .map_err(damaged)?;
    let [from, to] = [0, 1].map(|n| if checked.on_points[n] { bases[n] } else { 0 });
    for term in &mut terms {
        (term.source, term.target) = (term.source.wrapping_add(from), term.target.wrapping_add(to));
    }
    Ok(terms)
}

impl File {
    fn open(path: &Path) -> Outcome<Self> {
        let file = NcFile::open(path)?;
        let names = CONVENTIONS.iter().find(|names| file.variable(names.weights).is_ok());
        Ok(Self { names: names.ok_or("it has neither the variable `S` nor `remap_matrix`")?, file })
    }

    fn size(&self, end: usize) -> Option<u64> {
        self.file.dimension(self.names.sizes[end]).ok().map(|dimension| dimension.size)
    }

    /// Checks that a field has the items that the file counts at one end.
    fn check_fit(
        &self,
        end: usize,
        name: &str,
        field: &AnyField,
        base: i64,
    ) -> Result<(), PlanError> {
        let (Some(size), grid) = (self.size(end), field.grid()) else { return Ok(()) };
        if let Some(points) = grid.points() {
            let last = base.saturating_add_unsigned(size) - 1;
            let Some(id) = points.ids().iter().find(|id| !(base..=last).contains(id)) else {
                return Ok(());
            };
            let key = ["from_base", "to_base"][end];
            return Err(PlanError::new(
                format!(
                    "{name} has the id {id}, but the file's cells have the ids {base} to {last}"
                ),
                format!(
                    "state the id of its first cell, as in `map.weights = {{ file = \"w.nc\", {key} = 0 }}`"
                ),
            ));
        }
        let stagger = field.header().centring.stagger(0, grid.dim());
        let (count, zones) = (Items::whole(grid.floor_plan(), stagger), grid.floor_plan().zones());
        let own = &stagger.items(&zones[0].cells).extents().map(|n| n as f64)[..grid.dim()];
        let shape =
            self.file.read_variable_as_f64(SHAPES[end]).map(Vec::from_iter).unwrap_or_default();
        let problem = if count as u64 != size {
            format!(
                "{name} has {count} items, but the file's `{}` is {size}",
                self.names.sizes[end]
            )
        } else if zones.len() == 1 && shape.len() == own.len() && shape != own {
            format!(
                "{name} has the shape {own:.0?}, but the file's `{}` is {shape:.0?}",
                SHAPES[end]
            )
        } else {
            return Ok(());
        };
        Err(PlanError::new(
            problem,
            "check that the file was made for these grids, in this direction",
        ))
    }

    fn attribute(&self, name: &str) -> String {
        let text = self.file.global_attribute(name).ok().and_then(|found| found.value.as_string());
        text.unwrap_or_default().to_lowercase()
    }

    /// Some values of a variable, from the first column if it has several.
    fn read(&self, name: &str, range: Range<u64>) -> Outcome<Vec<f64>> {
        let shape = self.file.variable(name)?.shape();
        if shape.first().is_none_or(|&len| len < range.end) {
            return Err(
                format!("`{name}` has the shape {shape:?}, and so no entry {}", range.end).into()
            );
        }
        let mut values = Vec::new();
        for start in range.clone().step_by(SLAB as usize) {
            let mut selections = vec![NcSliceInfoElem::Index(0); shape.len()];
            selections[0] =
                NcSliceInfoElem::Slice { start, end: range.end.min(start + SLAB), step: 1 };
            values.extend(self.file.read_variable_slice_as_f64(name, &NcSliceInfo { selections })?);
        }
        Ok(values)
    }

    /// The value of a variable at each of some cells, if the file has it.
    fn look_up(&self, name: &str, cells: &[i64]) -> Outcome<Option<Vec<f64>>> {
        if self.file.variable(name).is_err() {
            return Ok(None);
        }
        let first = cells.iter().copied().min().unwrap_or(0);
        let values =
            self.read(name, first as u64..cells.iter().max().map_or(0, |&last| last as u64 + 1))?;
        Ok(Some(cells.iter().map(|cell| values[(cell - first) as usize]).collect()))
    }

    /// The cells that some entries name at one end, counted from 0, where their weights are not 0.
    fn cells(&self, end: usize, entries: Range<u64>, weights: &[f64]) -> Outcome<Vec<i64>> {
        let name = self.names.indices[end];
        let last = self.size(end).map_or(MAX_CELLS, |size| size as f64);
        let cell = |(index, _): (f64, _)| match (1.0..=last).contains(&index) {
            true => Ok(index as i64 - 1),
            false => Err(format!("`{name}` holds {index}, but counts from 1 to {last}").into()),
        };
        let indices = self.read(name, entries)?.into_iter().zip(weights);
        indices.filter(|(_, weight)| **weight != 0.0).map(cell).collect()
    }

    /// The terms of one `share` of the file. Their weights give the mean over the covered part of
    /// each target, or `as_shares` the share of each source's area that a target covers.
    fn terms(&self, share: impl Fn(u64) -> Range<u64>, as_shares: bool) -> Outcome<Vec<Term>> {
        let names = self.names;
        let is_conservative = self.attribute("map_method").contains("conserv");
        let shape = self.file.variable(names.weights)?.shape();
        // A conservative file's other columns are corrections of second order, but a bicubic one needs them.
        if shape.get(1).is_some_and(|&columns| columns > 1) && !is_conservative {
            return Err(
                "its weights need the gradients of the field, which a link does not have".into()
            );
        }
        let entries = share(shape.first().copied().unwrap_or(0));
        // OASIS pads short rows with weights of 0 for the cell 0.
        let mut weights = self.read(names.weights, entries.clone())?;
        let cells = [self.cells(0, entries.clone(), &weights)?, self.cells(1, entries, &weights)?];
        weights.retain(|&weight| weight != 0.0);
        let masks =
            [self.look_up(names.masks[0], &cells[0])?, self.look_up(names.masks[1], &cells[1])?];
        let areas =
            [self.look_up(names.areas[0], &cells[0])?, self.look_up(names.areas[1], &cells[1])?];
        let fractions = self.look_up(names.fraction, &cells[1])?.filter(|_| is_conservative);
        // Files that are not conservative, or that another tool has filled in, leave these at 0.
        let positive =
            |all: &Option<Vec<f64>>, n: usize| all.as_ref().map(|all| all[n]).filter(|&x| x > 0.0);
        let normalisation = self.attribute("normalization");
        let mut terms = Vec::new();
        for (n, weight) in weights.into_iter().enumerate() {
            let cover = positive(&fractions, n).unwrap_or(1.0);
            let [source_area, target_area] =
                areas.each_ref().map(|all| positive(all, n).unwrap_or(1.0));
            let mean = match normalisation.trim() {
                "destarea" => weight / cover,
                "none" | "no norm" if is_conservative => weight / (cover * target_area),
                _ => weight,
            };
            let weight = if as_shares { mean * cover * target_area / source_area } else { mean };
            if weight.is_nan() || weight.abs().max(mean.abs()) > UNWRITTEN {
                return Err(format!("the weight of cell {} is {weight:e}", cells[1][n] + 1).into());
            } else if masks.iter().flatten().all(|mask| mask[n] != 0.0) {
                terms.push(Term { target: cells[1][n], source: cells[0][n], weight, cover });
            }
        }
        if let Ok(mask) = self.file.variable(names.masks[1]) {
            let cells = share(mask.shape().first().copied().unwrap_or(0));
            let masked = (cells.start as i64..)
                .zip(self.read(names.masks[1], cells)?)
                .filter(|(_, mask)| *mask == 0.0);
            terms.extend(masked.map(|(target, _)| Term {
                target,
                source: 0,
                weight: 0.0,
                cover: -1.0,
            }));
        }
        Ok(terms)
    }
}
