//! Lets a command put things back before a signal ends it: a terminal's modes, a half-written file.
//! The process still dies of that signal, as a shell expects.

use std::thread;

use anyhow::{Result, bail};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use tokio::sync::oneshot;

/// Does `work`, and drops it first if one of the signals comes.
pub async fn cleanly(signals: &[i32], work: impl Future<Output = Result<()>>) -> Result<()> {
    let mut signals = Signals::new(signals)?;
    let (sender, caught) = oneshot::channel();
    thread::spawn(move || {
        let mut signals = signals.forever();
        let _ = signals.next().map(|signal| sender.send(signal));
        // The work may be stuck in a system call, so a second signal does not wait for it.
        signals.next().map(emulate_default_handler)
    });
    let signal = tokio::select! {
        outcome = work => return outcome,
        signal = caught => signal?,
    };
    emulate_default_handler(signal)?;
    bail!("interrupted")
}
