//! The keeper's ends of a solver's standard output and standard error.
//! Output is a terminal where one can be had: behind a pipe, C and Python would hold lines back,
//! and lose them in a crash.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::Command;

use rustix::io::{Errno, ioctl_fionbio, read};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

use crate::wire::{Event, Stream};

pub struct Streams(Vec<(Stream, OwnedFd)>);

impl Streams {
    pub fn attach(command: &mut Command) -> io::Result<Self> {
        let (out, solver_out) = terminal().or_else(|_| pipe())?;
        let (err, solver_err) = pipe()?;
        ioctl_fionbio(&out, true)?;
        ioctl_fionbio(&err, true)?;
        command.stdout(solver_out).stderr(solver_err);
        Ok(Self(vec![(Stream::Out, out), (Stream::Err, err)]))
    }

    /// Those that are still open.
    pub fn files(&self) -> Vec<BorrowedFd<'_>> {
        self.0.iter().map(|(_, file)| file.as_fd()).collect()
    }

    /// Reads once from each, without waiting.
    pub fn read(&mut self) -> Vec<Event> {
        let (mut events, mut buffer) = (Vec::new(), [0; 16 << 10]);
        self.0.retain(|(stream, file)| match read(file, &mut buffer) {
            Ok(length @ 1..) => {
                events.push(Event::Output(*stream, buffer[..length].to_vec()));
                true
            }
            other => matches!(other, Err(Errno::AGAIN | Errno::INTR)),
        });
        events
    }
}

fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    io::pipe().map(|(ours, theirs)| (ours.into(), theirs.into()))
}

/// A terminal that passes every byte on unchanged.
fn terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = openpt(flags)?;
    unlockpt(&ours)?;
    let theirs = ioctl_tiocgptpeer(&ours, flags)?;
    let mut modes = tcgetattr(&theirs)?;
    modes.make_raw();
    tcsetattr(&theirs, OptionalActions::Now, &modes)?;
    Ok((ours, theirs))
}
