//! A flux register: it makes two levels, or two blocks, agree on what has flowed between them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use seamline_blocks::{self as blocks, Centring, DataType, Element, Header, View, with_type};
use seamline_mappings::levels::Remap;

use super::reflux::{Pair, gain};
use super::rim::{self, Wall, walls};
use super::{Mesh, Stack, Tiered};
use crate::block::Block;
use crate::error::{Error, Result};
use crate::field::AnyField;
use crate::net::Net;
use crate::registry::Declaration;
use crate::session::Session;

/// The fluxes of one conserved field on a hierarchy. Clones are handles to the same register.
#[derive(Clone)]
pub struct FluxRegister {
    register: Rc<Register>,
    session: Rc<Session>,
}

pub(crate) struct Register {
    pub name: String,
    /// The conserved field, and the slice of it.
    stack: Rc<Stack>,
    handle: blocks::AnyField,
    /// The registers between each level and the next.
    pairs: RefCell<Vec<Pair>>,
    /// If links name it: what has left through the walls in this window, and what the partners say.
    rims: Option<[Rc<Stack>; 2]>,
    /// Whether the solver has added any fluxes in this window.
    has_fluxes: Cell<bool>,
}

/// The name of the field that the links into a register write.
pub(crate) fn partners_name(register: &str) -> String {
    format!("{register}.partners")
}

impl Block {
    /// A register for the fluxes of `field`, which lies in the cells of a hierarchy. Links can name
    /// one that is made before the start. Collective.
    pub fn flux_register(&self, name: &str, field: &AnyField) -> Result<FluxRegister> {
        let (session, net, header) = (&self.session, &self.session.net, field.header());
        session.check_open()?;
        let mut declaration = Declaration::of("flux_register");
        declaration.add("the flux register to make", format!("{name} of {}", header.name));
        declaration.check(net)?;
        let fits =
            header.centring == Centring::Cell && header.data_type.is_float() && !header.read_only;
        let Some(Tiered { stack, level: None }) = field.tiered().filter(|_| fits) else {
            let problem = "cannot have a flux register: that needs writable reals in the cells of a hierarchy, on all its levels";
            return Err(header.error(problem).into());
        };
        let mut registry = session.registry.borrow_mut();
        if registry.fields.contains_key(name)
            || registry.registers.iter().any(|its| its.name == name)
        {
            return Err(Error::new(format!(
                "this block already has a field or a flux register named {name:?}"
            )));
        }
        let mut ends = net.case.links.iter().flat_map(|link| [&link.from, &link.to]);
        let is_linked = !session.has_started()
            && ends.any(|end| (end.block, &end.field[..]) == (net.block, name));
        let mut on_rim = |name: &str| -> Result<_> {
            let Header { shape, units, positive, alignment, amount, .. } = header.clone();
            let header = Header {
                shape,
                units,
                positive,
                alignment,
                amount,
                ..Header::new(name, DataType::F64)
            };
            let rim = Stack::new(&rim::of(&stack.mesh)?, &header, 1, None)?;
            registry.add_stack(&rim, rim.whole()).map(|()| rim)
        };
        let rims =
            if is_linked { Some([on_rim(name)?, on_rim(&partners_name(name))?]) } else { None };
        let (name, stack, handle) = (name.to_owned(), stack.clone(), (**field).clone());
        let register = Rc::new(Register {
            name,
            stack,
            handle,
            pairs: RefCell::default(),
            rims,
            has_fluxes: false.into(),
        });
        registry.registers.push(register.clone());
        session.together(|| register.follow(net, 0))?;
        Ok(FluxRegister { register, session: session.clone() })
    }
}

impl FluxRegister {
    /// Notes that the solver has taken a step of `dt` on one level with these fluxes: one level of a
    /// field on all faces, with the extra axes of the conserved field.
    pub fn add(&self, fluxes: &impl AsRef<AnyField>, dt: f64) -> Result<()> {
        self.session.check_open()?;
        let fluxes = fluxes.as_ref();
        let (Register { name, stack, handle, .. }, header) = (&*self.register, fluxes.header());
        let fits =
            header.centring == Centring::Faces && header.extras() == handle.header().extras();
        let level = match fluxes.tiered() {
            _ if !dt.is_finite() => {
                return Err(Error::new(format!("flux register {name} was given a step of {dt}")));
            }
            Some(Tiered { stack: its, level: Some(level) })
                if fits && Rc::ptr_eq(&its.mesh, &stack.mesh) =>
            {
                *level
            }
            _ => {
                return Err(Error::new(format!(
                    "flux register {name} takes one `level(n)` of a field on all faces of its hierarchy, with the extra axes {:?}, which {} is not",
                    handle.header().shape,
                    header.name
                )));
            }
        };
        with_type!(header.data_type, T => {
            self.register.add(&fluxes.typed::<T>()?.read()?.patches().collect::<Vec<_>>(), level, dt)
        })
    }

    /// Corrects the cells of `level` that border the next, once that has caught up with it: they get
    /// the finer fluxes in place of their own. The finest level needs nothing. Collective.
    pub fn reflux(&self, level: usize) -> Result<()> {
        let Register { stack, handle, pairs, .. } = &*self.register;
        let field = handle.laid_on(&stack.tier(level)?.data);
        self.session.together(|| {
            pairs
                .borrow_mut()
                .get_mut(level)
                .map_or(Ok(()), |pair| pair.correct(&self.session.net, &field, stack.root()))
        })
    }
}

impl Register {
    pub fn lies_on(&self, mesh: &Mesh) -> bool {
        mesh.holds(&self.stack)
    }

    /// Refuses a regrid that would lose fluxes: one that keeps only the first `kept` levels.
    pub fn check_settled(&self, kept: usize) -> Result<()> {
        let pairs = self.pairs.borrow();
        (kept.max(1) - 1..pairs.len()).find(|&level| pairs[level].is_pending).map_or(
            Ok(()),
            |level| {
                Err(Error::new(format!(
                    "flux register {} still holds fluxes: call `reflux({level})` before the regrid",
                    self.name
                )))
            },
        )
    }

    /// Plans for the levels that there are, of which the first `kept` are as they were. Collective.
    pub(super) fn follow(&self, net: &Net, kept: usize) -> Result<()> {
        let (levels, mut pairs) = (self.stack.mesh.levels(), self.pairs.borrow_mut());
        pairs.truncate(kept.max(1) - 1);
        for grids in levels.grids().windows(2).skip(pairs.len()) {
            pairs.push(Pair::plan(net, self.handle.header(), &grids[0], &grids[1])?);
        }
        Ok(())
    }

    fn add<T: Element>(&self, fluxes: &[View<'_, T>], level: usize, dt: f64) -> Result<()> {
        let (mut pairs, tier) = (self.pairs.borrow_mut(), self.stack.tier(level)?);
        let (grid, dim) = (tier.data.grid(), tier.data.grid().dim());
        pairs.get_mut(level).into_iter().for_each(|pair| pair.add_coarse(fluxes, dim, dt));
        level.checked_sub(1).into_iter().for_each(|below| pairs[below].add_fine(fluxes, dim, dt));
        self.has_fluxes.set(true);
        let Some([own, _]) = &self.rims else { return Ok(()) };
        let own = own.tier(level)?.data.typed::<f64>()?;
        for (mut sums, (slot, Wall { axis, side, index })) in
            own.write()?.patches().zip(all_walls(grid))
        {
            let (flux, weight) = (&fluxes[slot * dim + axis], [-dt, dt][side]);
            for c in sums.components() {
                sums.valid().indices().for_each(|mut at| {
                    let sum = &mut sums[(at, c)];
                    at[axis] = index + side as i32;
                    *sum += weight * flux[(at, c)].to_f64();
                });
            }
        }
        Ok(())
    }

    /// Ends a window: where `links` have brought a partner's fluxes, the cells along the walls get those
    /// in place of their own. Collective.
    pub fn settle<'a>(&self, net: &Net, links: impl Iterator<Item = &'a Remap>) -> Result<()> {
        let Some([own, partners]) = &self.rims else { return Ok(()) };
        if !self.has_fluxes.replace(false) {
            return Err(Error::new(format!(
                "flux register {} is linked, but was given no fluxes in this window: call `add` in every step, also with one level",
                self.name
            )));
        }
        let (own, partners) = (own.whole().typed::<f64>()?, partners.whole().typed::<f64>()?);
        let (mut own, mut partners) = (own.write()?, partners.write()?);
        let (mut own, mut gains): (Vec<_>, Vec<_>) =
            (own.patches().collect(), partners.patches().collect());
        // What a partner lets out is this block's gain, and what it let out itself there comes back.
        links.for_each(|link| {
            link.each_share(|slot, at, share| {
                let (own, gains) = (&own[slot.patch as usize], &mut gains[slot.patch as usize]);
                own.components().for_each(|c| gains[(at, c)] += share * own[(at, c)]);
            })
        });
        let mut rims = own.iter_mut().zip(&mut gains);
        for field in self.stack.on_levels(&self.handle) {
            with_type!(field.header().data_type, T => {
                let typed = field.typed::<T>()?;
                let mut writer = typed.write()?;
                let mut patches: Vec<_> = writer.patches().collect();
                for ((slot, Wall { axis, index, .. }), (own, gains)) in all_walls(field.grid()).zip(&mut rims) {
                    let values = &mut patches[slot];
                    let gain = gain(&field, self.stack.root(), values.zone(), axis);
                    for c in own.components() {
                        own.valid().indices().for_each(|mut at| {
                            own[(at, c)] = 0.0;
                            let change = gain * std::mem::take(&mut gains[(at, c)]);
                            at[axis] = index;
                            values[(at, c)] = T::from_f64(values[(at, c)].to_f64() + change);
                        });
                    }
                }
            });
        }
        (1..self.stack.levels())
            .rev()
            .try_for_each(|level| self.stack.average_down(net, &self.handle, level))
    }
}

/// The walls of this rank's patches, each with the position of its patch.
fn all_walls(grid: &blocks::Grid) -> impl Iterator<Item = (usize, Wall)> {
    let patches = grid.patches().iter().enumerate();
    patches.flat_map(|(slot, patch)| walls(grid.floor_plan(), patch).map(move |wall| (slot, wall)))
}
