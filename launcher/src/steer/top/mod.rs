//! `seamline top`: a live view of a run. The [`feed`]s turn the hub and the keyboard into news, the
//! [`model`] keeps what they tell, and the [`view`] draws it.

mod feed;
mod model;
mod panels;
#[cfg(test)]
mod tests;
mod trace;
mod view;

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::time::Duration;

use anyhow::Result;
use ratatui::DefaultTerminal;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use tokio::sync::mpsc;
use tokio::time::sleep;

use self::model::{Model, Wish};
use super::client::Hub;
use super::target::{Found, Target};
use super::{interrupt, output, status};

/// The least time between two pictures, however fast values come.
const FRAME: Duration = Duration::from_millis(50);

pub async fn top(target: &Target) -> Result<()> {
    let hub = match target.find().await? {
        Found::Live(hub) => hub,
        Found::Over(last) | Found::Died(last) => return status::print(target, &last),
    };
    if target.json {
        return statuses(&hub).await;
    }
    let first = hub.status().await?;
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    if is_dumb || !io::stdout().is_terminal() {
        return status::print(target, &first);
    }
    let viewing = async { hub.deadline.limit(show(&hub, Model::new(first))).await? };
    interrupt::cleanly(&[SIGHUP, SIGINT, SIGQUIT, SIGTERM], viewing).await
}

async fn statuses(hub: &Hub) -> Result<()> {
    loop {
        let status = hub.status().await?;
        output::json(&status)?;
        if status.state().is_final() {
            return Ok(());
        }
        hub.deadline.limit(sleep(Duration::from_secs(1))).await?;
    }
}

/// The terminal, for as long as the view has it. Ratatui restores it before a panic's message.
/// Its own `Drop` would panic once the terminal is gone, as after a broken SSH connection.
struct Screen(ManuallyDrop<DefaultTerminal>);

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = (self.0.show_cursor(), ratatui::try_restore());
    }
}

async fn show(hub: &Hub, mut model: Model) -> Result<()> {
    let terminal = ratatui::try_init().inspect_err(|_| drop(ratatui::try_restore()));
    let mut screen = Screen(ManuallyDrop::new(terminal?));
    // Keys have a queue of their own, so that a flood of values cannot delay them.
    let (mut keys, (sender, mut news)) = (feed::keys(), mpsc::channel(256));
    let orders = feed::start(hub, &model.status, sender.clone());
    loop {
        screen.0.draw(|frame| view::draw(frame, &mut model))?;
        tokio::select! {
            biased;
            key = keys.recv() => match key.map_or(Some(Wish::Quit), |key| model.press(&key)) {
                Some(Wish::Quit) => return Ok(()),
                Some(Wish::Order(then)) => drop(orders.try_send(then)),
                None => {}
            },
            Some(first) = news.recv() => {
                model.hear(first);
                let _ = tokio::time::timeout(FRAME, async {
                    while let Some(next) = news.recv().await {
                        model.hear(next);
                    }
                })
                .await;
            }
        }
    }
}
