//! Particles as one rank holds them: columns binned by patch, and the kernels between them and fields.
//! Each step that spans ranks stops where something has to travel, and the coupler carries it.

mod column;
mod departures;
mod layout;
mod mesh;
mod philox;
mod regrid;
mod sample;
mod scan;
mod schema;
mod shape;
mod shares;
mod store;
mod table;

pub use column::{Column, RawColumn, Values};
pub use departures::Departures;
pub use layout::{Layout, Seat, Spot, Window};
pub use mesh::{Mesh, Parcel};
pub use sample::{Count, Draw, Moments};
pub use schema::Schema;
pub use shape::Shape;
pub use store::{Bin, Store, reduce_rows};
pub use table::Table;

use std::sync::Mutex;

use crate::threads::Threads;

/// The results of `task` on each of `items`, which the threads take in any order.
fn in_parallel<I: Send, R: Send>(
    threads: &Threads,
    items: impl IntoIterator<Item = I>,
    task: impl Fn(usize, I) -> R + Send + Sync,
) -> Vec<R> {
    let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
    threads.run(slots.len(), |n| {
        let mut slot = crate::lock(&slots[n]);
        slot.1 = slot.0.take().map(|item| task(n, item));
    });
    slots.iter().filter_map(|slot| crate::lock(slot).1.take()).collect()
}
