//! The floor plans and seams that this block needs to plan its links.
//! Only the first rank of a block sees its partners' skins; the others get the seams that it finds.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamline_blocks::{FloorPlan, Rank};
use seamline_case::{BlockId, Map};
use seamline_mappings::{Atlas, Seam, Skin, find_seams};

use super::checked::{Checked, link_error};
use crate::error::Result;
use crate::net::{Net, Scope};
use crate::registry::Registry;

/// A block, and the number of a grid in it.
pub(super) type GridId = (BlockId, usize);

impl Checked {
    pub fn source_grid(&self) -> GridId {
        (self.link.from.block, self.from.1)
    }

    pub fn grids(&self) -> [GridId; 2] {
        [self.source_grid(), self.target_grid()]
    }

    pub fn target_grid(&self) -> GridId {
        (self.link.to.block, self.to.1)
    }
}

/// The grids in an atlas: the target's, and then those of the `abutting` links among `inflow`.
pub(super) fn atlas_grids(inflow: &[&Checked]) -> Vec<GridId> {
    let abutting = || inflow.iter().filter(|checked| checked.link.map == Map::Abutting);
    let mut grids: Vec<_> = abutting().take(1).map(|checked| checked.target_grid()).collect();
    let mut partners: Vec<_> =
        abutting().map(|checked| checked.source_grid()).filter(|grid| *grid != grids[0]).collect();
    partners.sort_unstable();
    partners.dedup();
    grids.extend(partners);
    grids
}

/// What this block knows of grids.
pub(super) struct Geography {
    pub floor_plans: BTreeMap<GridId, Arc<FloorPlan>>,
    /// By [`atlas_grids`].
    pub atlases: BTreeMap<Vec<GridId>, Arc<Atlas>>,
}

/// A grid on its way to another block, with its skin if that block will look for seams.
type Parcel = BTreeMap<GridId, (Arc<FloorPlan>, Option<Skin>)>;

impl Geography {
    /// Trades grids with the partners of `links`, together with every rank of the job.
    pub fn survey(
        net: &Net,
        registry: &Registry,
        links: &[&Checked],
        inflows: &[Vec<&Checked>],
    ) -> Result<Self> {
        let is_leader = net.home.rank.0 == 0;
        let own = |grid: GridId| &registry.grids[grid.1];
        let mut outbox = BTreeMap::<Rank, Parcel>::new();
        let mut send = |grid: GridId, to: BlockId, with_skin: bool| {
            if is_leader && grid.0 == net.block {
                let parcel = outbox.entry(net.members[to.0][0]).or_default();
                let (_, skin) =
                    parcel.entry(grid).or_insert_with(|| (own(grid).floor_plan().clone(), None));
                if with_skin {
                    skin.get_or_insert_with(|| Skin::of(own(grid)));
                }
            }
        };
        for &checked @ Checked { link, mapper, .. } in links {
            send(checked.source_grid(), link.to.block, link.map == Map::Abutting);
            send(checked.target_grid(), mapper.unwrap_or(link.to.block), link.map == Map::Abutting);
        }
        let known: Parcel = net.mail(Scope::Job, Ok(outbox))?.into_values().flatten().collect();

        let mut seams = BTreeMap::<Vec<GridId>, Vec<Seam>>::new();
        let found = inflows.iter().filter(|_| is_leader).try_for_each(|inflow| {
            let grids = atlas_grids(inflow);
            if !grids.is_empty() && !seams.contains_key(&grids) {
                seams.insert(grids.clone(), search(net, inflow, &grids, &known)?);
            }
            Ok(())
        });
        net.agree(Scope::Job, found)?;
        let foreign = known
            .into_iter()
            .filter(|(grid, _)| grid.0 != net.block)
            .map(|(grid, (plan, _))| (grid, plan));
        let news = (foreign.collect::<BTreeMap<_, _>>(), seams);
        let (mut floor_plans, seams) =
            net.broadcast(Scope::Block, Rank(0), is_leader.then_some(&news))?;
        floor_plans.extend(
            registry
                .grids
                .iter()
                .enumerate()
                .map(|(n, grid)| ((net.block, n), grid.floor_plan().clone())),
        );
        let atlas = |(grids, seams): (Vec<GridId>, Vec<Seam>)| {
            let atlas = Atlas::new(grids.iter().flat_map(|grid| floor_plans[grid].zones()), &seams);
            (grids, Arc::new(atlas))
        };
        Ok(Self { atlases: seams.into_iter().map(atlas).collect(), floor_plans })
    }
}

fn search(net: &Net, inflow: &[&Checked], grids: &[GridId], known: &Parcel) -> Result<Vec<Seam>> {
    let skin = |grid: &GridId| known[grid].1.as_ref().expect("an abutting link sends its skins");
    let mut abutting = inflow.iter().filter(|checked| checked.link.map == Map::Abutting);
    let refuse = |checked: &Checked, cause| {
        link_error(&net.case, &checked.link, "cannot find its seams", &checked.link.map_span, cause)
    };
    for checked in abutting.clone() {
        let names = [&checked.link.from, &checked.link.to].map(|end| net.case.end_name(end));
        let [from, to] = checked.grids().map(|grid| skin(&grid));
        from.check_can_abut(to, &names).map_err(|cause| refuse(checked, cause))?;
    }
    find_seams(&grids.iter().map(skin).collect::<Vec<_>>())
        .map_err(|cause| refuse(abutting.next().expect("one abuts"), cause))
}
