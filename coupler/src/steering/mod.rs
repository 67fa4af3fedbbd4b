//! This rank's part in being watched and steered. Between two windows it passes a gate, where the
//! hub can hold it, and where its block carries out orders once the whole job stands still.

mod agent;
mod attach;
mod catalogue;
mod ledger;
mod numbering;
mod orders;
mod reports;
mod request;
mod selection;
mod values;
mod window;

use std::time::{Duration, Instant};

use seamline_case::status::Hold;
use seamline_proto::job::{Goodbye, news};

use self::agent::Agent;
use self::ledger::Ledger;
use self::orders::Orders;
use crate::error::Result;
use crate::links::Links;
use crate::net::{Doing, Leash, Net, Scope};
use crate::session::Session;

/// The longest sleep at the gate: while others may need this rank's MPI to move, and once none does.
const LONGEST_SLEEP: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(100)];

/// One rank of a job that has a hub.
pub(crate) struct Steering {
    /// The thread that speaks for this rank and its neighbours, unless a neighbour has it.
    /// The first rank of a block always has one.
    agent: Option<Agent>,
    leash: Leash,
    ledger: Ledger,
    orders: Orders,
}

impl Steering {
    /// The agent, on the first rank of a block.
    fn first(&self, net: &Net) -> Option<&Agent> {
        self.agent.as_ref().filter(|_| net.home.rank.0 == 0)
    }

    /// Tells the hub what the block has declared, and starts measuring. Collective over the block.
    pub fn begin(&mut self, session: &Session, links: &Links) -> Result<()> {
        let net = &session.net;
        let declared = catalogue::declared(net, &session.registry.borrow(), links)?;
        self.ledger = Ledger::open(net, links);
        if let Some(agent) = self.first(net) {
            agent.tell(net, news::Kind::Declared(declared))?;
            agent.tell(net, news::Kind::Spans(self.ledger.stages(net)))?;
        }
        Ok(())
    }

    /// Passes the boundary at which the session's clock stands. A command may change that clock.
    #[inline]
    pub fn pass(&mut self, session: &Session) -> Result<()> {
        let (net, boundary) = (&session.net, session.clock.get().done);
        self.leash.pass(net, boundary)?;
        if !net.page.gate().arrive(boundary) {
            self.stand(session, boundary)?;
        }
        let mut readings = net.meter.readings();
        readings.window = boundary + 1;
        if readings.now >= self.ledger.due {
            self.ledger.publish(net, &mut readings, self.agent.as_ref());
        }
        Ok(())
    }

    #[cold]
    fn stand(&mut self, session: &Session, boundary: u64) -> Result<()> {
        let (net, since) = (&session.net, Instant::now());
        net.page.set_hold(Some(Hold::Gate));
        self.ledger.publish(net, &mut net.meter.readings(), self.agent.as_ref());
        let mut was_still = false;
        loop {
            let sight = net.page.gate().look();
            was_still |= sight.setting.is_still;
            if sight.setting.stops {
                let mut clock = session.clock.get();
                clock.end_here();
                session.clock.set(clock);
                break;
            } else if sight.setting.limit.is_none_or(|limit| boundary < limit) {
                break;
            } else if sight.orders != self.orders.done {
                let first = self.agent.as_mut().filter(|_| net.home.rank.0 == 0);
                self.orders.carry_out(session, first, boundary)?;
            } else {
                net.check_interruptions()?;
                let [short, long] = LONGEST_SLEEP;
                let nap = if sight.setting.is_still { long } else { short.min(since.elapsed()) };
                net.page.gate().sleep(&sight, nap);
            }
        }
        net.page.set_hold(None);
        // Every job stands at the first boundary until the hub has seen all of it there.
        net.meter.mark(if boundary > 0 || was_still { Doing::Paused } else { Doing::Waiting });
        Ok(())
    }

    /// Says that the last boundary has been passed.
    pub fn end(&mut self, net: &Net) -> Result<()> {
        self.ledger.publish(net, &mut net.meter.readings(), self.agent.as_ref());
        self.leash.release(net)
    }

    /// Leaves in good order, once every rank of the block is about to. Collective over the block.
    pub fn close(&mut self, net: &Net) -> Result<()> {
        self.leash.close(net)?;
        net.agree(Scope::Block, Ok(()))?;
        self.agent.iter().try_for_each(|agent| agent.tell(net, news::Kind::Goodbye(Goodbye {})))
    }
}
