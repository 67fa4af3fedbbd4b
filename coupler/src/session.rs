//! The state of one rank from `join` to `finish`, which the block and its fields share.
//! An error in a step that other ranks depend on ends the session, and tells them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use mpi::topology::SimpleCommunicator;
use seamline_blocks::Side;
use seamline_case::status::{Cause, Page, Stage};
use seamline_case::{CASE_VAR, Case};

use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::ghosts::Surroundings;
use crate::links::{Context, Links};
use crate::mover::{Flow, Traffic};
use crate::net::Net;
use crate::params::Params;
use crate::registry::Registry;
use crate::steering::Steering;

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Registering,
    Running,
    Failed,
    Finished,
}

/// One rank's part in the job.
pub(crate) struct Session {
    pub net: Net,
    pub clock: Cell<Clock>,
    /// Where the clock stood when `steps` last gave a step.
    pub step_began: Cell<(u64, (f64, f64))>,
    /// The step that `steps` was last asked for, if the solver uses that.
    pub longest_step: Cell<Option<f64>>,
    /// Where the clock stood when the current window opened, and how often it has been begun.
    opening: Cell<Clock>,
    pub iteration: Cell<u32>,
    pub registry: RefCell<Registry>,
    pub surroundings: RefCell<Surroundings>,
    pub links: RefCell<Links>,
    state: Cell<State>,
    /// Set during a collective step, in which a custom map or transfer may be running.
    is_busy: Cell<bool>,
    /// Room for the integers of a reduction.
    pub scratch: RefCell<Vec<i64>>,
    /// Where fields are allocated unless they say.
    pub side: Cell<Side>,
    pub params: RefCell<Params>,
    /// Present if the job has a hub.
    pub steering: RefCell<Option<Steering>>,
}

impl Session {
    pub fn join(given: Option<&SimpleCommunicator>) -> Result<Self> {
        let page = Rc::new(Page::from_env()?);
        let case = Case::from_env().map_err(Error::from);
        let net = case.and_then(|(case, block)| Net::join(case, block, given, page.clone()));
        let net = net.inspect_err(|error| page.fail(error.cause, &error.to_string()))?;
        if net.case.is_implied() && net.rank.0 == 0 {
            let end = net.case.run.time_after(net.case.run.windows);
            eprintln!(
                "seamline: {CASE_VAR} is not set, so this program runs alone, with no links, until t = {end}"
            );
        }
        let clock = Cell::new(Clock::new(&net.case.run));
        let (registry, surroundings, links, is_busy, scratch, steering, step_began) =
            Default::default();
        let session = Self {
            params: RefCell::new(Params::new(&net.case.blocks[net.block.0].params)),
            net,
            opening: clock.clone(),
            iteration: Cell::new(1),
            longest_step: Cell::default(),
            clock,
            registry,
            surroundings,
            links,
            state: Cell::new(State::Registering),
            is_busy,
            scratch,
            steering,
            step_began,
            side: Cell::default(),
        };
        session.steering.replace(session.together(|| Steering::attach(&session.net))?);
        Ok(session)
    }

    pub fn has_started(&self) -> bool {
        self.state.get() != State::Registering
    }

    /// Refuses a call that comes too late, or from inside another.
    pub fn check_open(&self) -> Result<()> {
        Err(Error::new(match self.state.get() {
            State::Failed => "this block has failed, and can only be dropped",
            State::Finished => "this block has finished",
            _ if self.is_busy.get() => {
                "a custom map, transfer or container cannot call back into its block"
            }
            _ => return Ok(()),
        }))
    }

    /// Runs a step that other ranks take too, and which none can go on from if it fails.
    #[inline]
    pub fn together<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_open()?;
        self.is_busy.set(true);
        let result = step();
        self.is_busy.set(false);
        result.inspect_err(|error| self.fail(error.cause, &error.to_string()))
    }

    /// Ends the session in failure.
    pub fn fail(&self, cause: Cause, message: &str) {
        if !matches!(self.state.get(), State::Failed | State::Finished) {
            self.state.set(State::Failed);
            self.net.page.fail(cause, message);
            let _ = self.leave_gpu();
            // Its agent's last news holds the failure, and must leave before others end the job.
            drop(self.steering.try_borrow_mut().map(|mut steering| steering.take()));
            self.net.announce_failure();
        }
    }

    fn check_started(&self, call: &str) -> Result<()> {
        self.check_open()?;
        match self.has_started() {
            true => Ok(()),
            false => Err(Error::new(format!(
                "`{call}` comes after `start`, and this block has not started"
            ))),
        }
    }

    pub fn start(&self) -> Result<()> {
        self.check_open()?;
        if self.has_started() {
            return Err(Error::new("this block has already started"));
        }
        let clock = self.clock.get();
        self.together(|| {
            self.registry.borrow_mut().end_step(clock.time())?;
            let (mut links, surroundings) = Links::connect(&self.net, &self.registry)?;
            self.surroundings.replace(surroundings);
            links.begin(self.context(), &clock)?;
            self.steering.borrow_mut().iter_mut().try_for_each(|its| its.begin(self, &links))?;
            self.cross(&mut links)?;
            self.links.replace(links);
            Ok(())
        })?;
        self.state.set(State::Running);
        Ok(())
    }

    /// Goes from one window to the next. At the boundary, every link of the one has fired and none
    /// of the other, so that is where the whole job can stand still.
    #[inline]
    fn cross(&self, links: &mut Links) -> Result<()> {
        let (net, mut steering) = (&self.net, self.steering.borrow_mut());
        steering.iter_mut().try_for_each(|steering| steering.pass(self))?;
        // A command may have ended the run there, or changed the length of its windows.
        let clock = self.clock.get();
        if !clock.is_running() {
            net.page.set_stage(Stage::Over);
            return steering.iter_mut().try_for_each(|steering| steering.end(net));
        }
        drop(steering);
        net.page.set_window(clock.done + 1);
        if clock.done == 0 {
            net.page.set_stage(Stage::Running);
        }
        self.opening.set(clock);
        self.iteration.set(1);
        if links.iterates() {
            self.hold_reports(true);
        }
        let is_one_step = self.longest_step.get().is_some_and(|dt| dt >= clock.window);
        links.open_window(self.context(), &clock, is_one_step)
    }

    pub fn context(&self) -> Context<'_> {
        Context { net: &self.net, registry: &self.registry }
    }

    /// Ends an iteration at `clock`, and says whether its window is to be computed again.
    fn repeats(&self, links: &mut Links, clock: &Clock) -> Result<bool> {
        let (opening, iteration) = (self.opening.get(), self.iteration.get());
        if links.end_iteration(self.context(), clock, iteration)? {
            links.findings().try_for_each(|(name, value)| self.report(name, value))?;
            self.hold_reports(false);
            return Ok(false);
        }
        self.drop_held_reports();
        self.clock.set(opening);
        self.iteration.set(iteration + 1);
        links.repeat_window(self.context(), &opening).map(|()| true)
    }

    /// Gives the targets that are linear in time their values at the end of a step of `dt`.
    #[inline]
    pub fn prepare_step(&self, dt: f64) -> Result<()> {
        let clock = self.clock.get();
        let left = if { clock }.advance(dt)? { 0.0 } else { clock.left() - dt };
        self.together(|| {
            self.links.borrow_mut().read_at(&self.net, &clock, 1.0 - left / clock.window)
        })
    }

    pub fn read_at(&self, t: f64) -> Result<()> {
        self.check_started("read_at")?;
        let (clock, mut links) = (self.clock.get(), self.links.borrow_mut());
        let [start, end] = [0, 1].map(|later| clock.time_after(clock.done + later));
        let slack = 1e-6 * clock.window + 4.0 * f64::EPSILON * end.abs();
        if !clock.is_running() || !(start - slack..=end + slack).contains(&t) {
            return Err(Error::new(match clock.is_running() {
                true => format!("cannot read at t = {t}: this window runs from {start} to {end}"),
                false => format!("cannot read at t = {t}: the run has ended"),
            }));
        }
        links.read_at(&self.net, &clock, ((t - start) / (end - start)).clamp(0.0, 1.0))
    }

    /// Has the links of one name planned again at their next exchange.
    pub fn replan(&self, name: &str) -> Result<()> {
        self.check_started("replan")?;
        self.links.borrow_mut().ask_to_replan(&self.net, name)
    }

    pub fn advance(&self, dt: f64) -> Result<()> {
        self.check_started("advance")?;
        let mut clock = self.clock.get();
        let ends_window = clock.advance(dt)?;
        self.together(|| {
            let mut links = self.links.borrow_mut();
            self.registry.borrow_mut().end_step(clock.time())?;
            links.sample(&self.net, dt, clock.window)?;
            if !ends_window {
                self.clock.set(clock);
                return Ok(());
            }
            links.stop_computing(&self.net)?;
            links.close_window(&self.net, &clock)?;
            if links.iterates() && self.repeats(&mut links, &clock)? {
                return Ok(());
            }
            links.end_window(self.context(), &clock)?;
            self.clock.set(clock);
            self.cross(&mut links)
        })
    }

    /// Starts or finishes the manual links of one name.
    pub fn exchange(&self, name: &str, is_start: bool) -> Result<()> {
        self.check_started("exchange")?;
        if self.net.case.is_implied() {
            return Ok(());
        }
        self.links.borrow().check_turn(name, is_start)?;
        self.together(|| {
            self.links.borrow_mut().by_hand(self.context(), name, is_start, self.clock.get().time())
        })
    }

    pub fn traffic(&self) -> Vec<Traffic> {
        let traffic = |&Flow { link, route, bytes, .. }: &Flow| Traffic {
            link: self.net.case.link_name(link),
            route,
            bytes,
        };
        self.links
            .try_borrow()
            .map(|links| links.arrivals().map(traffic).collect())
            .unwrap_or_default()
    }

    /// Leaves the job: in good order after the last window, and otherwise as a failure.
    pub fn finish(&self) -> Result<()> {
        let (net, clock) = (&self.net, self.clock.get());
        self.check_open()?;
        if clock.is_running() || std::thread::panicking() {
            let (name, windows) = (net.name(), clock.windows());
            let why = match self.has_started() {
                true => "its time loop must run until `running` is false",
                false => "it never called `start` or `steps`",
            };
            let message = format!(
                "block {name} left the job after {} of {windows} windows: {why}",
                clock.done
            );
            self.fail(Cause::LeftEarly, &message);
            return Err(Error::new(message));
        }
        self.together(|| {
            self.leave_gpu()?;
            self.links.borrow_mut().close(net)?;
            self.steering.borrow_mut().iter_mut().try_for_each(|steering| steering.close(net))
        })?;
        self.steering.take();
        crate::params::warn_of_misspelt(self);
        self.state.set(State::Finished);
        // Custom maps and transfers may hold fields, which hold the session.
        drop((self.links.take(), self.registry.take()));
        net.page.set_stage(Stage::Finished);
        net.close();
        Ok(())
    }
}
