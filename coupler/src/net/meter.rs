//! Where this rank's time goes. The time loop marks the end of each stretch, which costs one
//! reading of the clock, and waits add themselves. It runs only for a hub to be told.

use std::cell::{Cell, RefCell, RefMut};
use std::time::{Duration, Instant};

use seamline_case::status::{LinkTimes, Times};

/// What a stretch of time was spent on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Doing {
    Computing,
    /// The sender's half of a stage.
    Posting(usize),
    /// A whole stage, or the receiver's half.
    Exchanging(usize),
    Waiting,
    Paused,
}

/// One stretch, in nanoseconds from when the meter started.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretch {
    pub doing: Doing,
    pub window: u64,
    pub start: u64,
    pub length: u64,
    pub waiting: u64,
}

#[derive(Default)]
pub(crate) struct Meter {
    readings: RefCell<Option<Readings>>,
    /// The nanoseconds of waiting since the last mark.
    waited: Cell<u64>,
}

pub(crate) struct Readings {
    origin: Instant,
    /// The last mark.
    pub now: u64,
    pub window: u64,
    pub times: Times,
    pub stages: Vec<LinkTimes>,
    /// The stretches themselves, as long as `room` lasts.
    pub stretches: Vec<Stretch>,
    pub room: usize,
}

impl Meter {
    pub fn start(&self, stages: usize, room: usize) {
        self.waited.set(0);
        self.readings.replace(Some(Readings {
            origin: Instant::now(),
            now: 0,
            window: 1,
            times: Times::default(),
            stages: vec![LinkTimes::default(); stages],
            stretches: Vec::with_capacity(room),
            room,
        }));
    }

    pub fn is_on(&self) -> bool {
        self.readings.borrow().is_some()
    }

    #[inline]
    pub fn readings(&self) -> RefMut<'_, Readings> {
        RefMut::map(self.readings.borrow_mut(), |all| all.as_mut().expect("it has been started"))
    }

    #[inline]
    pub fn add_wait(&self, wait: Duration) {
        self.waited.set(self.waited.get() + wait.as_nanos() as u64);
    }

    /// Ends a stretch.
    #[inline]
    pub fn mark(&self, doing: Doing) {
        let Some(readings) = &mut *self.readings.borrow_mut() else { return };
        let now = readings.origin.elapsed().as_nanos() as u64;
        let start = std::mem::replace(&mut readings.now, now);
        let (length, times) = (now - start, &mut readings.times);
        let waiting = self.waited.take().min(length);
        match doing {
            Doing::Computing => {
                times.computing += length - waiting;
                times.waiting += waiting;
            }
            Doing::Posting(stage) | Doing::Exchanging(stage) => {
                let stage = &mut readings.stages[stage];
                stage.exchanges += u64::from(matches!(doing, Doing::Exchanging(_)));
                stage.moving += length - waiting;
                stage.waiting += waiting;
                times.exchanging += length - waiting;
                times.waiting += waiting;
            }
            Doing::Waiting => times.waiting += length,
            Doing::Paused => times.paused += length,
        }
        if readings.stretches.len() < readings.room {
            let window = readings.window;
            readings.stretches.push(Stretch { doing, window, start, length, waiting });
        }
    }
}
