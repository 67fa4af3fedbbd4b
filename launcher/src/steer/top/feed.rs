//! What the live view hears: the status twice a second, a subscription, the answers to its orders,
//! and keys. Each has a task of its own, so that a hub which hangs cannot freeze the view.

use std::thread;
use std::time::Duration;

use ratatui::crossterm::event::{self, Event};
use seamline_proto::v1::command::Then;
use seamline_proto::v1::{self, SubscribeRequest};
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::sleep;
use tonic::Status;

use super::model::News;
use crate::steer::client::Hub;
use crate::steer::control;

const POLL: Duration = Duration::from_millis(500);
/// About the most reports from the past that are worth fetching for the sparklines.
const PAST_REPORTS: u64 = 1 << 20;
/// The orders that may wait behind the one in progress.
const ORDERS: usize = 4;

/// The terminal's events, until it is gone.
pub fn keys() -> Receiver<Event> {
    let (sender, keys) = mpsc::channel(16);
    thread::spawn(
        move || while event::read().is_ok_and(|key| sender.blocking_send(key).is_ok()) {},
    );
    keys
}

/// Starts listening to the hub, and gives the queue for orders to it.
pub fn start(hub: &Hub, status: &v1::Status, news: Sender<News>) -> Sender<Then> {
    let values: usize = status.blocks.iter().map(|block| block.reported.len()).sum();
    let from_start = status.window.saturating_mul(values as u64) <= PAST_REPORTS;
    let (sender, orders) = mpsc::channel(ORDERS);
    tokio::spawn(poll(hub.clone(), news.clone()));
    tokio::spawn(subscribe(hub.clone(), from_start, news.clone()));
    tokio::spawn(obey(hub.clone(), orders, news));
    sender
}

async fn poll(hub: Hub, news: Sender<News>) {
    loop {
        sleep(POLL).await;
        let (is_last, heard) = match hub.glance().await {
            Some(Ok(status)) => (status.state().is_final(), News::Status(status.into())),
            // A hub that came back at this address could belong to another run.
            Some(Err(error)) => (true, News::Lost(error.message().into())),
            None => (false, News::Silence),
        };
        if news.send(heard).await.is_err() || is_last {
            return;
        }
    }
}

/// The polls tell of a hub that is lost, so an error here needs no word of its own.
async fn subscribe(hub: Hub, from_start: bool, news: Sender<News>) -> Result<(), Status> {
    let request = SubscribeRequest { from_start, ..SubscribeRequest::default() };
    let mut updates = hub.client().subscribe(request).await?.into_inner();
    while let Some(update) = updates.message().await? {
        let _ = news.send(News::Update(update)).await;
    }
    // The hub is about to go, and from another machine this is the last chance to ask.
    let _ = news.send(News::Status(hub.ask().await?.into())).await;
    Ok(())
}

async fn obey(hub: Hub, mut orders: Receiver<Then>, news: Sender<News>) {
    while let Some(then) = orders.recv().await {
        let answer = hub.listen(control::send(&hub, then)).await;
        let _ = news.send(News::Answer(then, answer)).await;
    }
}
