//! Finding the hub while joining, and choosing who speaks to it: the first rank of each block on
//! each node. Either every rank of the job ends up attached, or none.

use std::env;
use std::io::ErrorKind;

use seamline_blocks::Rank;
use seamline_case::status::{self, Watch};
use seamline_proto::job::Hello;
use seamline_proto::{Address, HUB_VAR, host_name};

use super::agent::{Agent, Charge};
use super::{Ledger, Orders, Steering};
use crate::error::{Error, Result};
use crate::net::{Leash, Net, Scope};

/// The hub that the launcher names, or else one that `seamline serve` runs in the run directory.
fn find(net: &Net) -> Result<Option<Address>> {
    match env::var(HUB_VAR) {
        Ok(text) if text.is_empty() => Ok(None),
        Ok(text) => serde_json::from_str(&text).map(Some).map_err(|cause| {
            Error::new(format!("{HUB_VAR} is not from this version of `seamline run`: {cause}"))
        }),
        Err(_) if net.case.is_implied() => Ok(None),
        Err(_) => match Address::read(&net.case.run.output) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => Ok(Some(found?).filter(|address| address.serves)),
        },
    }
}

impl Steering {
    /// Attaches the job to its hub, if it has one that can be reached. Collective over the job.
    pub fn attach(net: &Net) -> Result<Option<Self>> {
        let found = (net.rank.0 == 0).then(|| Ok((find(net)?, status::now()))).transpose();
        let found = net.agree(Scope::Job, found)?;
        let (Some(address), job) = net.broadcast(Scope::Job, Rank(0), found.as_ref())? else {
            return Ok(None);
        };

        let (me, ranks) = (net.home.rank.0, net.block_ranks());
        let pages =
            (0..).zip(ranks.iter()).filter_map(|(n, &rank)| Some((n, net.node.page(rank)?)));
        let mut charges = Vec::new();
        if pages.clone().next().is_some_and(|(first, _)| first == me) {
            let others = pages.skip(1);
            charges.extend(others.filter_map(|(n, key)| Some(Charge::new(n, Watch::adopt(key)?))));
        }
        net.agree(Scope::Block, Ok(()))?;

        let start = |mut charges: Vec<Charge>| {
            charges.insert(0, Charge::new(me, net.page.watch()?));
            let hello = Hello {
                version: env!("CARGO_PKG_VERSION").into(),
                job,
                fingerprint: net.case.fingerprint(),
                sizes: net.members.iter().map(|ranks| ranks.len() as u32).collect(),
                block: net.block.0 as u32,
                ranks: charges.iter().map(|charge| charge.rank).collect(),
                host: host_name(),
            };
            Agent::start(net, &address, hello, charges)
        };
        let agent = (!net.page.is_adopted()).then(|| start(charges)).transpose();
        let mut failures = [i64::from(agent.is_err())];
        net.add_up(Scope::Job, &mut failures)?;
        if failures == [0] {
            let (leash, ledger, orders) = (Leash::new(net), Ledger::default(), Orders::default());
            return Ok(Some(Self { agent: agent?, leash, ledger, orders }));
        }

        let problem = agent.map(drop).map_err(|cause| {
            Error::new(format!("{} cannot attach to the hub: {cause}", net.describe(net.rank)))
        });
        let problem = net.agree(Scope::Job, problem).expect_err("some rank has failed");
        if address.is_needed {
            return Err(problem);
        } else if problem.cause == status::Cause::Own {
            eprintln!("seamline: warning: the run goes on, but cannot be steered: {problem}");
        }
        Ok(None)
    }
}
