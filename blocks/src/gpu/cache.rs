//! Compiled kernels on disk, shared by the ranks and the runs of one user. One rank compiles while
//! the others wait on its lock. An entry carries a checksum, so none is used unless it is whole, and
//! a cache that cannot be written or locked only costs time.

use std::fs::{DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, thread};

use sha2::{Digest, Sha256};

use crate::error::Result;

/// How long another rank may hold an entry before this one compiles for itself.
const PATIENCE: Duration = Duration::from_secs(20);

/// `SEAMLINE_CACHE`, or else `seamline` in the user's folder of caches.
pub(super) fn folder() -> Option<PathBuf> {
    let named = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let caches = || named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache")));
    named("SEAMLINE_CACHE").or_else(|| Some(caches()?.join("seamline")))
}

fn open(folder: &Path, key: &str) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let name: String = Sha256::digest(key)[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    let mut options = File::options();
    let file = options
        .read(true)
        .write(true)
        .create(true)
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW)
        .open(folder.join(name))?;
    // Code that someone else could have put there is not run.
    if file.metadata()?.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    Ok(file)
}

fn checksum(key: &str, code: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(key).chain_update(code).finalize().into()
}

fn read(folder: &Path, key: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    open(folder, key).ok()?.read_to_end(&mut bytes).ok()?;
    let (sum, code) = bytes.split_first_chunk()?;
    (*sum == checksum(key, code)).then(|| code.to_vec())
}

pub(super) fn find_or_make(
    folder: &Option<PathBuf>,
    key: &str,
    make: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let Some((folder, Ok(file))) = folder.as_ref().map(|folder| (folder, open(folder, key))) else {
        return make();
    };
    let give_up = Instant::now() + PATIENCE;
    loop {
        let is_held = matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock));
        match read(folder, key) {
            Some(code) => return Ok(code),
            None if is_held && Instant::now() < give_up => thread::sleep(Duration::from_millis(10)),
            None => break,
        }
    }
    let code = make()?;
    let entry = [&checksum(key, &code)[..], &code].concat();
    let _ = file.write_all_at(&entry, 0).and_then(|()| file.set_len(entry.len() as u64));
    Ok(code)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[test]
    fn many_at_once_make_an_entry_once_and_damage_is_mended() {
        let (scratch, made) = (tempfile::tempdir().unwrap(), AtomicUsize::new(0));
        let folder = Some(scratch.path().join("cache"));
        let ask = |folder: &Option<PathBuf>, key: &str| {
            let make = || {
                made.fetch_add(1, Relaxed);
                thread::sleep(Duration::from_millis(50));
                Ok(key.repeat(1000).into_bytes())
            };
            assert_eq!(find_or_make(folder, key, make).unwrap(), key.repeat(1000).into_bytes());
        };
        thread::scope(|scope| {
            ["a", "b"].repeat(8).into_iter().for_each(|key| drop(scope.spawn(|| ask(&folder, key))))
        });
        assert_eq!(made.load(Relaxed), 2);
        open(folder.as_ref().unwrap(), "a").unwrap().write_all_at(b"!", 500).unwrap();
        (0..2).for_each(|_| ask(&folder, "a"));
        assert_eq!(made.load(Relaxed), 3);
        ask(&Some("/proc/no/such/folder".into()), "a");
        assert_eq!(made.load(Relaxed), 4);
    }
}
