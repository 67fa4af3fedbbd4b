//! Manual links: the solver fires them by name, and both ends must do so equally often.

use seamline_case::{Link, LinkId, Timing};

use super::stage::Due;
use super::{Context, Links};
use crate::error::{Error, Result, suggest};
use crate::net::{Doing, Net};

/// The manual links of one name.
#[derive(Default)]
pub(super) struct Manual {
    pub stage: usize,
    pub is_started: bool,
    pub exchanges: u64,
}

impl Links {
    /// Checks that it is the turn of the manual links called `name` to start, or to finish.
    pub fn check_turn(&self, name: &str, is_start: bool) -> Result<()> {
        let problem = match self.manual.get(name) {
            Some(manual) if manual.is_started != is_start => return Ok(()),
            Some(_) if is_start => "has been started, and must be finished first".into(),
            Some(_) => "has not been started".into(),
            None => {
                let known = self.manual.keys().map(String::as_str);
                format!("is no manual link of this block: {}", suggest(name, known))
            }
        };
        Err(Error::new(format!("exchange {name:?} {problem}")))
    }

    /// Starts or finishes the links called `name`, whose turn it is.
    pub fn by_hand(
        &mut self,
        context: Context<'_>,
        name: &str,
        is_start: bool,
        now: f64,
    ) -> Result<()> {
        let (net, due) = (context.net, Due::always(now));
        // Kernels that were queued since the start of the exchange are meant to overlap it.
        if is_start {
            self.stop_computing(net)?
        } else {
            net.meter.mark(Doing::Computing)
        }
        let manual = self.manual.get_mut(name).expect("its turn was checked");
        manual.is_started = is_start;
        manual.exchanges += u64::from(is_start);
        let stage = manual.stage;
        if is_start {
            self.refresh(context, stage, due)?;
            self.stages[stage].post(net, &mut self.ends, due)?;
        } else {
            self.stages[stage].complete(net, &mut self.ends, due)?;
            self.send_couriers(context, stage, due)?;
        }
        net.meter.mark(if is_start { Doing::Posting } else { Doing::Exchanging }(stage));
        Ok(())
    }

    /// A receiver that missed one exchange has had stale values since, and no wait would show it.
    pub(super) fn compare_counts(&self, net: &Net) -> Result<()> {
        let leader = |end: &seamline_case::End| net.members[end.block.0].first().copied();
        let count = |link: &Link| {
            link.name
                .as_ref()
                .and_then(|name| self.manual.get(name))
                .map_or(0, |manual| manual.exchanges)
        };
        let manual =
            net.case.links.iter().enumerate().filter(|(_, link)| link.timing == Timing::Manual);
        let routes = manual.filter_map(|(id, link)| {
            Some((LinkId(id), link, leader(&link.from)?, leader(&link.to)?))
        });
        let sent = routes
            .clone()
            .filter(|route| route.2 == net.rank)
            .map(|(_, link, _, to)| (to, count(link)));
        let incoming = routes.filter(|route| route.3 == net.rank);
        let counts = net.trade_counts(
            sent.collect(),
            &incoming.clone().map(|route| route.2).collect::<Vec<_>>(),
        )?;
        match incoming.zip(counts).find(|((_, link, ..), sent)| *sent != count(link)) {
            None => Ok(()),
            Some(((id, link, ..), sent)) => Err(Error::new(format!(
                "{} was sent {sent} times, but taken {}: both blocks must call `exchange` equally often",
                net.case.link_name(id),
                count(link)
            ))),
        }
    }
}
