//! `seamline watch`: reported values and events, a line each, until the run ends.
//! For a run that is over they come from its history.

use anyhow::{Result, bail};
use clap::Args;
use seamline_proto::v1::{SubscribeRequest, Update};

use super::client::{self, Hub};
use super::target::{Found, Target};
use super::{output, text};
use crate::words;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    pub target: Target,
    /// Only these values: BLOCK.NAME, or BLOCK for all of one block
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Begin with all that has happened so far
    #[arg(long)]
    from_start: bool,
    /// Only events
    #[arg(long, conflicts_with = "names")]
    events: bool,
}

pub async fn watch(options: &Options) -> Result<()> {
    let request = SubscribeRequest {
        names: options.names.clone(),
        from_start: options.from_start,
        no_values: options.events,
    };
    let target = &options.target;
    match target.find().await? {
        Found::Live(hub) => follow(target, &hub, request).await,
        Found::Over(_) => recall(target, &request),
        Found::Died(status) => {
            recall(target, &request)?;
            bail!(client::over(&status))
        }
    }
}

async fn follow(target: &Target, hub: &Hub, request: SubscribeRequest) -> Result<()> {
    let mut updates = hub.wait(hub.client().subscribe(request)).await?.into_inner();
    while let Some(update) = hub.listen(updates.message()).await? {
        print(target, &update)?;
    }
    Ok(())
}

fn recall(target: &Target, request: &SubscribeRequest) -> Result<()> {
    let mut has_values = false;
    for update in target.history().updates()? {
        let Some(update) = request.filter(update?) else { continue };
        has_values |= !update.series.is_empty();
        print(target, &update)?;
    }
    if !has_values && !request.names.is_empty() {
        let names = words::list(request.names.clone());
        output::note(&format!("warning: the run reported no value of {names}"));
    }
    Ok(())
}

fn print(target: &Target, update: &Update) -> Result<()> {
    if target.json {
        return output::json(update);
    }
    let mut lines = Vec::new();
    for series in &update.series {
        let name = text::plain(&series.name);
        let reports = series.windows.iter().zip(&series.times).zip(&series.values);
        lines.extend(reports.map(|((&window, &time), &value)| {
            (window, time, format!("{name} = {}", text::digits(value, 12)))
        }));
        if series.skipped > 0 {
            let skipped = words::count(series.skipped, "report");
            output::note(&format!("warning: {name} came too fast, and lacks {skipped}"));
        }
    }
    lines.extend(update.events.iter().map(|event| (event.window, event.time, event.text.clone())));
    // An event follows the reports of its window, since the sort is stable.
    lines.sort_by_key(|line| line.0);
    let lines = lines.iter().map(|(window, time, what)| {
        format!("window {window:<5} t = {:<9} {what}\n", text::time(*time))
    });
    output::lines(&lines.collect::<String>())
}
