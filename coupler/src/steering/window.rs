//! A block's part in a change of the window's length, which the hub has checked.
//! Only a block knows which of its fields are rates, and so what the change does to their sums.

use seamline_case::{End, Link, LinkId, Time, Timing};

use crate::error::Result;
use crate::session::Session;

/// Changes the length from this boundary on, and gives warnings for the caller.
pub(super) fn change(session: &Session, length: f64) -> Result<Vec<String>> {
    let (net, registry, old) = (&session.net, session.registry.borrow(), session.clock.get());
    session.clock.set(old.with_window(length)?);
    if old.done == 0 || old.window == length {
        return Ok(Vec::new());
    }
    let is_flux = |end: &End| {
        end.block == net.block
            && registry.fields.get(&end.field).is_some_and(|field| field.header().flux)
    };
    let is_late_mean = |link: &Link| {
        // An iterated link ends up with the mean of its own window.
        link.timing == Timing::Lagged
            && link.tolerance.is_none()
            && link.time.is_none_or(|time| time == Time::Mean)
            && (is_flux(&link.from) || is_flux(&link.to))
    };
    let links = (0..).map(LinkId).zip(&net.case.links).filter(|(_, link)| is_late_mean(link));
    let warning = |(id, _)| {
        format!(
            "{} is a lagged flux: its mean over a window of {:?} now acts for one of {length:?}, so the amounts sent and received differ",
            net.case.link_name(id),
            old.window
        )
    };
    Ok(links.map(warning).collect())
}
