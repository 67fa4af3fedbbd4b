//! `[[iterate]]`: the test of whether a window's links agree, the next guess if they do not, and the
//! way back to the window's start.
#![allow(unsafe_code)]

use seamline_blocks::{AnyField, Intent};
use seamline_case::{LinkId, Timing, Tolerance};
use seamline_mappings::Action;
use seamline_mappings::acceleration::Accelerator;

use super::history::History;
use super::snapshot::Snapshot;
use super::{Ends, Links};
use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::net::{Net, Scope};
use crate::registry::Registry;

/// This rank's part in its block's group.
pub(super) struct Iteration {
    group: usize,
    team: Scope,
    /// The links within the group, whichever block they end in.
    members: Vec<Member>,
    /// The fields that roll back.
    snapshots: Vec<(AnyField, Snapshot)>,
    accelerator: Accelerator,
    /// This rank's share of the targets of the lagged links, and of what those brought in return.
    guess: Vec<f64>,
    answer: Vec<f64>,
    /// How often in this window those have changed their items, so that acceleration began afresh.
    restarts: u32,
    /// For each member the squares of its change and its size, and then the ranks that are reshaped.
    sums: Vec<f64>,
    scratch: Vec<f64>,
    /// The iterations that the last window took, if this block reports them.
    count: Option<u32>,
}

struct Member {
    id: usize,
    tolerance: Tolerance,
    is_lagged: bool,
    /// The name under which its residual is reported.
    series: String,
}

/// The number of this block's group, if it has one, and has promised to repeat windows.
pub(super) fn group_of(net: &Net, registry: &Registry) -> Result<Option<usize>> {
    let groups = &net.case.iterations;
    let group = groups.iter().position(|group| group.blocks.contains(&net.block));
    match group.filter(|_| !registry.is_repeatable) {
        None => Ok(group),
        Some(group) => Err(net
            .case
            .error(format!("block {} has not promised that it can repeat a window", net.name()), &groups[group].span, "these blocks iterate")
            .help("call `repeatable` before the start, or in Python `steps(repeatable=True)`: fields then roll back by themselves, and the solver puts back any other state")
            .into()),
    }
}

/// This rank's history of a link, if its values are accelerated.
fn accelerated<'a>(member: &Member, ends: &'a mut Ends) -> Option<&'a mut History> {
    ends.histories.get_mut(&member.id).filter(|history| member.is_lagged && history.is_real())
}

/// The same field in another storage, if a regrid has moved it.
fn regridded(registry: &Registry, field: &AnyField) -> Option<AnyField> {
    Some(&registry.fields[&field.header().name]).filter(|now| !now.overlaps(field)).cloned()
}

impl Iteration {
    pub fn new(net: &Net, registry: &Registry, group: usize, links: &Links) -> Result<Self> {
        let (case, blocks) = (&net.case, &net.case.iterations[group].blocks);
        let own = case.links.iter().enumerate().filter(|(_, link)| blocks.contains(&link.to.block));
        let members = own.filter_map(|(id, link)| {
            let series = format!("residual.{}", case.end_name(&link.to));
            Some(Member {
                id,
                tolerance: link.tolerance?,
                is_lagged: link.timing == Timing::Lagged,
                series,
            })
        });
        let members: Vec<_> = members.collect();
        let coverages =
            || links.checked.iter().filter_map(|checked| checked.link.coverage.as_ref());
        let mut snapshots = Vec::<(AnyField, _)>::new();
        for (name, field) in &registry.fields {
            let is_state = field.header().rolls_back
                && !field.header().read_only
                && coverages().all(|end| (end.block, &end.field) != (net.block, name));
            if is_state
                && field.is_whole()
                && snapshots.iter().all(|(known, _)| !known.overlaps(field))
            {
                snapshots.push((field.clone(), Snapshot::of(net, field.storage())?));
            }
        }
        let lens = lens(&members, &links.ends);
        Ok(Self {
            group,
            team: net.scope_of(blocks),
            snapshots,
            accelerator: Accelerator::new(case.iterations[group].acceleration, &lens),
            guess: Vec::new(),
            answer: Vec::new(),
            sums: vec![0.0; 2 * members.len() + 1],
            members,
            restarts: 0,
            scratch: Vec::new(),
            count: (blocks[0] == net.block).then_some(0),
        })
    }

    /// Remembers the state as a window opens, and gives the lagged links their first guess.
    pub fn open(
        &mut self,
        net: &Net,
        registry: &Registry,
        ends: &mut Ends,
        window: f64,
    ) -> Result<()> {
        registry.meshes.iter().for_each(|mesh| *mesh.kept.borrow_mut() = Some(mesh.levels()));
        for (field, snapshot) in &mut self.snapshots {
            if let Some(regridded) = regridded(registry, field) {
                (*snapshot, *field) = (Snapshot::of(net, regridded.storage())?, regridded);
            } else if field.storage().retired().is_some() {
                continue;
            }
            let _loan = field.lend_to_mover(Intent::Read)?;
            // SAFETY: the field is on loan.
            unsafe { snapshot.take(net) }?;
        }
        self.restarts = 0;
        ends.outlets.values_mut().try_for_each(|outlet| outlet.keep_mean(net))?;
        self.gather(ends);
        self.accelerator.predict(&mut self.answer, window);
        std::mem::swap(&mut self.guess, &mut self.answer);
        self.load_guess(ends);
        self.write_guess(net, ends)
    }

    /// Reads the last guess, and what it led to.
    fn gather(&mut self, ends: &mut Ends) {
        self.guess.clear();
        self.answer.clear();
        for member in &self.members {
            if let Some((before, end)) = accelerated(member, ends).map(History::reals) {
                self.guess.extend_from_slice(before);
                self.answer.extend_from_slice(end);
            }
        }
    }

    /// Hands the guess to the histories of the lagged links.
    pub fn load_guess(&self, ends: &mut Ends) {
        let mut rest = &self.guess[..];
        for member in self.members.iter().filter(|member| member.is_lagged) {
            if let Some((_, end)) = accelerated(member, ends).map(History::reals) {
                end.copy_from_slice(
                    rest.split_off(..end.len()).expect("it was gathered from them"),
                );
            }
        }
    }

    /// Writes it from there to their targets.
    pub fn write_guess(&self, net: &Net, ends: &mut Ends) -> Result<()> {
        for member in self.members.iter().filter(|member| member.is_lagged) {
            ends.histories.get_mut(&member.id).map_or(Ok(()), |history| history.write(net, 1.0))?;
        }
        Ok(())
    }

    /// The norms of a member's last change and of its values, over all ranks.
    fn norms(&self, member: usize) -> [f64; 2] {
        [self.sums[2 * member].sqrt(), self.sums[2 * member + 1].sqrt()]
    }

    /// Whether `window` has converged, once all links of an iteration have fired. If not, this makes
    /// the next guess. Collective over the group.
    pub fn judge(
        &mut self,
        net: &Net,
        ends: &mut Ends,
        window: u64,
        iteration: u32,
    ) -> Result<bool> {
        for (member, sums) in self.members.iter().zip(self.sums.as_chunks_mut().0) {
            *sums = ends.histories.get(&member.id).map_or([0.0; 2], |history| history.squares);
        }
        let reshaped = self.members.iter().filter_map(|member| {
            accelerated(member, ends).map(|history| std::mem::take(&mut history.is_reshaped))
        });
        self.sums[2 * self.members.len()] = reshaped.map(f64::from).sum();
        net.sum(self.team, &mut self.sums, &mut self.scratch)?;
        let group = &net.case.iterations[self.group];
        let excess = |n: usize| {
            let (Tolerance { relative, absolute }, [change, size]) =
                (self.members[n].tolerance, self.norms(n));
            let allowed = relative * size + absolute;
            if change <= allowed { 0.0 } else { change / allowed }
        };
        let name = |n: usize| net.case.link_name(LinkId(self.members[n].id));
        // What a target held before a fresh link first wrote it may be anything.
        let is_broken = |&n: &usize| {
            !self.norms(n)[1].is_finite()
                || (self.members[n].is_lagged && !self.norms(n)[0].is_finite())
        };
        if let Some(n) = (0..self.members.len()).find(is_broken) {
            return Err(Error::new(format!(
                "the values of {} have overflowed or are NaN, in iteration {iteration} of window {window}: check the solvers' initial values, or try a smaller `relaxation` or window",
                name(n)
            )));
        }
        let open = (0..self.members.len()).filter(|&n| excess(n) != 0.0);
        let worst = open.max_by(|&a, &b| excess(a).total_cmp(&excess(b)));
        if let Some(n) = worst.filter(|_| iteration >= group.max_iterations) {
            let (Tolerance { relative, absolute }, [change, size]) =
                (self.members[n].tolerance, self.norms(n));
            let cause = match self.restarts {
                0 | 1 => String::new(),
                n => format!(
                    "; a regrid or `replan` changed the linked items in {n} of them, and acceleration began afresh each time: keep those the same within a window"
                ),
            };
            return Err(Error::new(format!(
                "window {window} has not converged in {iteration} iterations: the values of {} have the norm {size:.3e} and last changed by {change:.3e}, where `tolerance` = {relative:e} and `atol` = {absolute:e} allow {:.3e}{cause}",
                name(n),
                relative * size + absolute
            )));
        }
        if self.sums[2 * self.members.len()] > 0.0 {
            self.restarts += 1;
            self.accelerator = Accelerator::new(group.acceleration, &lens(&self.members, ends));
        }
        self.gather(ends);
        let Self { accelerator, guess, answer, team, scratch, count, .. } = self;
        let add_up = |values: &mut [f64]| net.sum(*team, values, scratch);
        if worst.is_some() {
            return accelerator.improve(guess, answer, add_up).map(|()| false);
        }
        *count = count.map(|_| iteration);
        accelerator.accept(guess, answer, add_up).map(|()| true)
    }

    /// Puts the state back to where the window opened, and writes the guess that was loaded.
    pub fn roll_back(
        &mut self,
        net: &Net,
        registry: &Registry,
        ends: &mut Ends,
        opening: &Clock,
    ) -> Result<()> {
        for (field, snapshot) in &mut self.snapshots {
            if let Some(regridded) = regridded(registry, field) {
                snapshot.follow(regridded.storage());
                *field = regridded;
            } else if field.storage().retired().is_some() {
                continue;
            }
            let loan = field.lend_to_mover(Intent::Write)?;
            // SAFETY: the field is on loan.
            unsafe { snapshot.put_back(net, Action::COPY) }?;
            field.storage().set_time_stamp(opening.time());
            loan.end()?;
        }
        ends.outlets.values_mut().try_for_each(|outlet| outlet.rewind_mean(net))?;
        self.write_guess(net, ends)
    }

    /// Records what the links brought in the iteration that was accepted.
    pub fn record(&self, net: &Net, ends: &mut Ends) -> Result<()> {
        for Member { id, .. } in &self.members {
            if let Some(recorder) = ends.recorders.get_mut(id) {
                let _loan = ends.inlets[id].field.lend_to_mover(Intent::Read)?;
                recorder.record(net)?;
            }
        }
        Ok(())
    }

    /// The iterations and the relative residuals of the last window, on the group's first block.
    pub fn findings(&self) -> impl Iterator<Item = (&str, f64)> {
        let residuals = self.members.iter().enumerate().map(|(n, member)| {
            let [change, size] = self.norms(n);
            (&member.series[..], if size > 0.0 { change / size } else { change })
        });
        let count = self.count.map(|count| ("iterations", f64::from(count)));
        count.into_iter().chain(residuals.filter(|_| self.count.is_some()))
    }
}

/// This rank's number of accelerated values for each lagged link.
fn lens(members: &[Member], ends: &Ends) -> Vec<usize> {
    let history =
        |member: &Member| ends.histories.get(&member.id).filter(|history| history.is_real());
    members
        .iter()
        .filter(|member| member.is_lagged)
        .map(|member| history(member).map_or(0, History::count))
        .collect()
}
