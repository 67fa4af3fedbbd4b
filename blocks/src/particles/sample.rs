//! Turns cells into particles that have the same mass, momentum and energy.
//! What a cell gives follows from its values, its index and the stream alone.

use std::array::from_fn;

use super::layout::{Layout, Seat, Spot, Window};
use super::philox::{normals, philox, uniform};
use crate::centring::Centring;
use crate::element::Element;
use crate::error::Result;
use crate::field::AnyField;
use crate::region::{Index, Region};
use crate::with_type;

/// An energy may fall short of that of the mean flow by this share, which rounding in f32 explains.
const SLACK: f64 = 1e-6;

/// How many particles a cell with any mass becomes. They share its mass equally.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Count {
    /// This many.
    PerCell(usize),
    /// As many as brings the mass of each nearest to this, and at least one.
    OfMass(f64),
}

impl Count {
    /// The most particles from one cell.
    pub const MAX: usize = 10_000_000;

    /// Whether it asks for at least one particle, and not for too many.
    pub fn is_valid(self) -> bool {
        match self {
            Self::PerCell(count) => (1..=Self::MAX).contains(&count),
            Self::OfMass(mass) => mass > 0.0 && mass.is_finite(),
        }
    }
}

/// The fields to sample, each on all its levels.
#[derive(Debug)]
pub struct Moments {
    /// The mass.
    pub mass: Vec<AnyField>,
    /// The momentum, of one to three components.
    pub momentum: Option<Vec<AnyField>>,
    /// The kinetic energy, of the mean flow and the spread about it together.
    pub energy: Option<Vec<AnyField>>,
}

/// The particles of one patch.
#[derive(Debug)]
pub struct Draw {
    /// The patch.
    pub seat: Seat,
    /// Where each lies, in cells of level 0.
    pub spots: Vec<Spot>,
    /// The mass of each.
    pub masses: Vec<f64>,
    /// The velocity of each, if a momentum or an energy was given.
    pub velocities: Vec<[f64; 3]>,
}

impl Moments {
    /// Checks that the fields go together, and with a velocity of `components`.
    pub fn check(&self, components: usize) -> Result<()> {
        let (layout, mass) = (self.layout(), self.mass[0].header());
        let all = [
            (Some(&self.mass), 1),
            (self.momentum.as_ref(), components),
            (self.energy.as_ref(), 1),
        ];
        for (levels, wanted) in all.into_iter().filter_map(|(levels, n)| Some((levels?, n))) {
            let header = levels[0].header();
            levels[0].check_for_particles(levels.len())?;
            return Err(header.error(if header.centring != Centring::Cell {
                format!("lies on {}, but only cells can be sampled", header.centring)
            } else if !Layout::of(levels.iter().map(AnyField::grid)).is_like(&layout) {
                format!("lies on another grid than {}", mass.name)
            } else if wanted == 0 || components > 3 || (components == 0 && self.energy.is_some()) {
                "is sampled with a momentum or an energy, which needs 1 to 3 columns for the velocity".into()
            } else if header.extras() != [wanted, 1, 1] {
                format!("has extra axes {:?}, but sampling needs {wanted} components", header.shape)
            } else {
                continue;
            }));
        }
        Ok(())
    }

    /// The patches of the fields.
    pub fn layout(&self) -> Layout {
        Layout::of(self.mass.iter().map(AnyField::grid))
    }

    /// The particles of this rank's cells in the window that no finer level covers.
    pub fn draw(
        &self,
        window: Window,
        count: Count,
        components: usize,
        stream: [u64; 2],
    ) -> Result<Vec<Draw>> {
        let layout = self.layout();
        let halves = |n: u64| [n as u32, (n >> 32) as u32];
        let of_patch = |seat: Seat| {
            let (zone, level) = (layout.patch(seat).zone, seat.level as usize);
            let ([a, b], ratio) = (halves(stream[1]), layout.ratio(zone, 0, level));
            let [key @ .., _, _] = philox(halves(stream[0]), [a, b, seat.level, zone]);
            let sampler = Sampler { moments: self, count, components, key, zone, ratio };
            let mut draw =
                Draw { seat, spots: Vec::new(), masses: Vec::new(), velocities: Vec::new() };
            let Some(cells) = layout.within(seat, window) else { return Ok(draw) };
            for cells in cells.without(layout.covered(zone, level, &cells)) {
                let read = |levels: &Vec<AnyField>| amounts(&levels[level], &layout, seat, cells);
                let momenta = self.momentum.as_ref().map(read).transpose()?;
                let energies = self.energy.as_ref().map(read).transpose()?;
                for (n, (cell, [mass, ..])) in cells.indices().zip(read(&self.mass)?).enumerate() {
                    let momentum = momenta.as_ref().map_or([0.0; 3], |all| all[n]);
                    sampler.cell(
                        cell,
                        (mass, momentum, energies.as_ref().map(|all| all[n][0])),
                        &mut draw,
                    )?;
                }
            }
            Ok(draw)
        };
        layout.seats(Some(self.mass[0].grid().home().rank)).into_iter().map(of_patch).collect()
    }
}

/// The amount of each component in each of some cells of a patch.
fn amounts(field: &AnyField, layout: &Layout, seat: Seat, cells: Region) -> Result<Vec<[f64; 3]>> {
    let (header, level) = (field.header(), seat.level as usize);
    let size = layout.content(header.amount, layout.patch(seat).zone, level);
    with_type!(header.data_type, T => {
        let field = field.typed::<T>()?;
        let (reader, slot) = (field.read()?, layout.plans()[level].slot(seat.patch));
        let view = reader.patches().nth(slot).expect("this rank has the patch");
        let amount = |at, c| if c < header.extras()[0] { size * view[(at, c)].to_f64() } else { 0.0 };
        Ok(cells.indices().map(|at| from_fn(|c| amount(at, c))).collect())
    })
}

struct Sampler<'a> {
    moments: &'a Moments,
    count: Count,
    components: usize,
    key: [u32; 2],
    zone: u32,
    ratio: Index,
}

impl Sampler<'_> {
    fn cell(
        &self,
        cell @ [i, j, k]: Index,
        (mass, momentum, energy): (f64, [f64; 3], Option<f64>),
        draw: &mut Draw,
    ) -> Result<()> {
        if (mass, momentum, energy.unwrap_or(0.0)) == (0.0, [0.0; 3], 0.0) {
            return Ok(());
        }
        let refuse = |problem: String| {
            let (field, level, zone) = (&self.moments.mass[0], draw.seat.level, self.zone);
            let cell = &cell[..field.grid().dim()];
            Err(field
                .header()
                .error(format!("cell {cell:?} of zone {zone} on level {level} {problem}")))
        };
        let flow = momentum.map(|p| p / mass);
        let kinetic = 0.5 * mass * flow.iter().map(|v| v * v).sum::<f64>();
        let heat = energy.map_or(0.0, |energy| energy - kinetic);
        let count = match self.count {
            Count::PerCell(count) => count,
            Count::OfMass(each) => (mass / each).round() as usize,
        };
        if !(mass > 0.0 && mass.is_finite() && kinetic.is_finite() && heat.is_finite()) {
            let more = energy.map_or(String::new(), |energy| format!(" and the energy {energy}"));
            let momentum = &momentum[..self.components];
            return refuse(format!(
                "cannot be sampled: it has the mass {mass}, the momentum {momentum:?}{more}"
            ));
        } else if heat < -SLACK * kinetic {
            return refuse(format!(
                "has less energy, {}, than its mean flow, {kinetic}",
                heat + kinetic
            ));
        } else if count > Count::MAX {
            return refuse(format!(
                "would give {count} particles, which is more than {}",
                Count::MAX
            ));
        }
        // One particle cannot hold a spread of velocities.
        let count = count.max(if heat > 0.0 { 2 } else { 1 }) as u32;
        let random = |n: u32| philox(self.key, [i as u32, j as u32, k as u32, n]);
        let dim = self.moments.mass[0].grid().dim();
        draw.spots.extend((0..count).map(|n| {
            let words = random(2 * n);
            let along =
                |n: usize| (f64::from(cell[n]) + uniform(words[n])) / f64::from(self.ratio[n]);
            Spot { zone: self.zone, at: from_fn(|n| if n < dim { along(n) } else { Spot::UNUSED }) }
        }));
        draw.masses.resize(draw.spots.len(), mass / f64::from(count));
        if self.components > 0 {
            let first = draw.velocities.len();
            let noise = |n: u32| if heat > 0.0 { normals(random(2 * n + 1)) } else { [0.0; 3] };
            draw.velocities.extend((0..count).map(noise));
            fit(&mut draw.velocities[first..], &flow[..self.components], 2.0 * heat / mass);
        }
        Ok(())
    }
}

/// Shifts and scales random numbers, so that they have exactly this mean and total variance.
fn fit(velocities: &mut [[f64; 3]], mean: &[f64], variance: f64) {
    let (count, mut squares) = (velocities.len() as f64, 0.0);
    for c in 0..mean.len() {
        let drift = velocities.iter().map(|v| v[c]).sum::<f64>() / count;
        velocities.iter_mut().for_each(|v| v[c] -= drift);
        squares += velocities.iter().map(|v| v[c] * v[c]).sum::<f64>();
    }
    let scale = if squares > 0.0 { (variance * count / squares).sqrt() } else { 0.0 };
    for v in velocities {
        *v = from_fn(|c| mean.get(c).map_or(0.0, |mean| mean + scale * v[c]));
    }
}
