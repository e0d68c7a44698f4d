//! A directory of JSON values by key, within a size limit. Any number of processes may use it at once.
//!
//! A value is renamed into place, so a reader sees all of it or nothing. Every failure counts as a miss.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A file occupies whole blocks.
const BLOCK_BYTES: u64 = 4096;
/// One value, and the values that are written between two evictions, take at most this fraction of the limit.
const LIMIT_DIVISOR: u64 = 16;

pub struct Store {
    directory: PathBuf,
    limit_bytes: u64,
    /// Since the last eviction.
    written_bytes: AtomicU64,
}

impl Store {
    pub fn open(directory: PathBuf, limit_bytes: u64) -> Option<Store> {
        fs::create_dir_all(&directory).ok()?;
        Some(Store { directory, limit_bytes, written_bytes: AtomicU64::new(0) })
    }

    pub fn read<T: DeserializeOwned>(&self, key: u128) -> Option<T> {
        let path = self.build_path(key);
        let value = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        // The mtime is the time of the last use.
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(value)
    }

    pub fn write(&self, key: u128, value: &impl Serialize) -> Option<()> {
        let bytes = serde_json::to_vec(value).ok()?;
        let (byte_count, max_bytes) = (round_to_blocks(bytes.len() as u64), self.limit_bytes / LIMIT_DIVISOR);
        if byte_count > max_bytes {
            return None;
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.directory).ok()?;
        file.write_all(&bytes).ok()?;
        file.persist(self.build_path(key)).ok()?;
        if self.written_bytes.fetch_add(byte_count, Ordering::Relaxed) > max_bytes {
            self.evict_oldest();
        }
        Some(())
    }

    fn build_path(&self, key: u128) -> PathBuf {
        self.directory.join(format!("{key:032x}.json"))
    }

    /// Keeps the most recently used files, including any that a killed process left unfinished.
    fn evict_oldest(&self) {
        self.written_bytes.store(0, Ordering::Relaxed);
        let files = fs::read_dir(&self.directory).into_iter().flatten().flatten().filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, round_to_blocks(metadata.len()), entry.path()))
        });
        let mut total_bytes = 0;
        for (_, byte_count, path) in files.sorted().rev() {
            total_bytes += byte_count;
            if total_bytes > self.limit_bytes {
                let _ = fs::remove_file(path);
            }
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if *self.written_bytes.get_mut() > 0 {
            self.evict_oldest();
        }
    }
}

fn round_to_blocks(byte_count: u64) -> u64 {
    byte_count.next_multiple_of(BLOCK_BYTES)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_least_recently_used_values_are_evicted() {
        let directory = tempfile::tempdir().unwrap();
        let open_store = || Store::open(directory.path().into(), 16 * BLOCK_BYTES).unwrap();
        let store = open_store();
        for key in 0..16 {
            store.write(key, &key.to_string()).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(key as u64);
            File::open(store.build_path(key)).unwrap().set_modified(time).unwrap();
        }
        assert_eq!(store.read(0), Some("0".to_owned()));
        store.write(16, &"16").unwrap();
        assert_eq!(store.write(17, &"x".repeat(BLOCK_BYTES as usize)), None);
        drop(store);
        let missing_keys = (0..18).filter(|&key| open_store().read::<String>(key).is_none()).collect_vec();
        assert_eq!(missing_keys, [1, 17]);
    }
}
