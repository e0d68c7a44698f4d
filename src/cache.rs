//! The process-wide cache of derived data, with one memory budget.
//!
//! Dumps are immutable, so an entry never needs invalidation. Evicting a value that is still referenced would free
//! nothing, so it stays, and counts toward the budget. Any other entry may be evicted and built again.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_128_with_seed;

const BUDGET_BYTES: usize = 40 << 20;
/// The key, the allocation and the table slot of an entry.
const ENTRY_OVERHEAD_BYTES: usize = 128;
/// However much is referenced, there is room for this many unreferenced entries of the largest size. Otherwise a
/// query that alternates between the dumps of a huge function would read them again each time.
const MIN_LARGE_ENTRY_COUNT: usize = 2;
/// Freeing more than this at once returns the pages to the operating system.
const TRIM_THRESHOLD_BYTES: usize = 4 << 20;

/// A value that can be cached.
pub trait ByteSize: Any + Send + Sync {
    /// For a value that is slow to build for its size: it ages only after this many more bytes have been cached.
    const EVICTION_DELAY_BYTES: u64 = 0;

    /// An estimate of the memory that the value owns, including parts that it builds lazily.
    fn byte_size(&self) -> usize;
}

/// Identifies an entry among those of one value type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CacheKey {
    owner: EntryOwner,
    digest: Digest,
}

/// What a value is derived from. Each number is the serial of a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum EntryOwner {
    Unit(u32),
    Function(u32),
    Shared,
}

impl CacheKey {
    /// For a value that all functions of one unit share. Only [`evict_units`] and the budget drop it.
    pub fn for_unit(unit_serial: u32, id: impl Hash) -> CacheKey {
        CacheKey::new(EntryOwner::Unit(unit_serial), id)
    }

    /// For a value derived from one function of a unit.
    pub fn for_function(unit_serial: u32, id: impl Hash) -> CacheKey {
        CacheKey::new(EntryOwner::Function(unit_serial), id)
    }

    /// For a value that depends on `id` alone.
    pub fn shared(id: impl Hash) -> CacheKey {
        CacheKey::new(EntryOwner::Shared, id)
    }

    fn new(owner: EntryOwner, id: impl Hash) -> CacheKey {
        CacheKey { owner, digest: Digest::default().extend(id) }
    }

    fn with_type<T: ByteSize>(self) -> CacheKey {
        CacheKey { digest: self.digest.extend(TypeId::of::<T>()), ..self }
    }
}

/// A 128-bit hash that stands for an id, so that keys of every type have one size and need no allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Digest([u64; 2]);

impl Digest {
    fn extend(mut self, id: impl Hash) -> Digest {
        id.hash(&mut self);
        self
    }
}

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        let [low, high] = self.0;
        let hash = xxh3_128_with_seed(bytes, low);
        self.0 = [hash as u64 ^ high, (hash >> 64) as u64 ^ low];
    }

    fn finish(&self) -> u64 {
        self.0[0]
    }
}

/// Returns the cached value for `key`, or caches the result of `build`. `None` is not cached.
///
/// No lock is held during `build`, so it may request other keys. Concurrent requests for `key` wait for it. It must
/// therefore not wait for rayon jobs: a waiting worker steals other jobs, and one of them may request `key`.
pub fn get_or_build<T: ByteSize>(key: CacheKey, build: impl FnOnce() -> Option<T>) -> Option<Arc<T>> {
    STORE.get_or_build(key, build)
}

/// [`get_or_build`] for a `build` that cannot fail.
pub fn get_or_insert_with<T: ByteSize>(key: CacheKey, build: impl FnOnce() -> T) -> Arc<T> {
    get_or_build(key, || Some(build())).expect("`build` returns a value")
}

/// Drops the entries of closed units.
pub fn evict_units(unit_serials: impl IntoIterator<Item = u32>) {
    if STORE.evict_units(&unit_serials.into_iter().collect()) > TRIM_THRESHOLD_BYTES {
        release_free_pages();
    }
}

/// Runs `work`, and then drops the unreferenced entries that it added on this thread, except those of whole units.
///
/// A command then needs memory only for the functions in progress, and for one stage of the work on each.
pub fn run_in_cache_scope<R>(work: impl FnOnce() -> R) -> R {
    STORE.run_in_scope(work)
}

/// Drops the unreferenced entries of functions that the innermost scope has added so far. Its shared entries leave the
/// scope, and stay cached for later queries.
pub fn sweep_cache_scope() {
    STORE.sweep_scope();
}

static STORE: LazyLock<Store> = LazyLock::new(|| Store::new(BUDGET_BYTES));

thread_local! {
    /// The keys to drop when the thread's innermost scope ends. `None` outside a scope.
    static SCOPE_KEYS: RefCell<Option<Vec<CacheKey>>> = const { RefCell::new(None) };
}

struct CacheEntry {
    value: Arc<dyn Any + Send + Sync>,
    byte_size: u32,
    /// The result of [`EntryTable::get_use_time`] at the last request.
    last_use: u32,
}

#[derive(Default)]
struct EntryTable {
    entries: FxHashMap<CacheKey, CacheEntry>,
    /// The keys whose values are being built, each with whether another thread waits for it.
    pending: FxHashMap<CacheKey, bool>,
    byte_count: usize,
    /// The lowest `byte_count` since the last eviction.
    retained_bytes: usize,
    inserted_bytes: u64,
}

impl EntryTable {
    /// Time is measured in inserted bytes, because hits are too frequent for a 32-bit counter.
    fn get_use_time(&self, delay_bytes: u64) -> u32 {
        ((self.inserted_bytes + delay_bytes) >> 12) as u32
    }

    fn insert(&mut self, key: CacheKey, value: Arc<dyn Any + Send + Sync>, byte_size: u32, delay_bytes: u64) {
        self.byte_count += byte_size as usize;
        self.inserted_bytes += u64::from(byte_size);
        self.entries.insert(key, CacheEntry { value, byte_size, last_use: self.get_use_time(delay_bytes) });
    }

    fn remove(&mut self, key: &CacheKey) -> Option<CacheEntry> {
        let entry = self.entries.remove(key)?;
        self.byte_count -= entry.byte_size as usize;
        self.retained_bytes = self.retained_bytes.min(self.byte_count);
        Some(entry)
    }

    /// Removes and returns the least recently used of the unreferenced entries, until the rest fit `budget_bytes`.
    ///
    /// This scans the table, so it waits until the table has grown by a sixteenth, which keeps the amortized cost constant.
    fn evict_excess(&mut self, budget_bytes: usize) -> Vec<CacheEntry> {
        if self.byte_count <= budget_bytes.max(self.retained_bytes) / 16 * 17 {
            return Vec::new();
        }
        let unreferenced = self.entries.iter().filter(|(_, entry)| Arc::strong_count(&entry.value) == 1);
        let unreferenced = unreferenced.sorted_unstable_by_key(|(_, entry)| entry.last_use).collect_vec();
        let largest_bytes = unreferenced.iter().map(|(_, entry)| entry.byte_size as usize).max().unwrap_or(0);
        let unreferenced_bytes: usize = unreferenced.iter().map(|(_, entry)| entry.byte_size as usize).sum();
        let mut excess_bytes = (self.byte_count - budget_bytes)
            .min(unreferenced_bytes.saturating_sub(MIN_LARGE_ENTRY_COUNT * largest_bytes));
        let victims = unreferenced.into_iter().map_while(|(&key, entry)| {
            excess_bytes = excess_bytes.checked_sub(entry.byte_size as usize)?;
            Some(key)
        });
        let evicted = victims.collect_vec().iter().filter_map(|key| self.remove(key)).collect();
        self.retained_bytes = self.byte_count;
        evicted
    }
}

struct Store {
    table: Mutex<EntryTable>,
    build_ended: Condvar,
    budget_bytes: usize,
}

/// Marks a key as pending until it is dropped, which also happens if the build panics.
struct PendingBuild<'s>(&'s Store, CacheKey);

impl Drop for PendingBuild<'_> {
    fn drop(&mut self) {
        let PendingBuild(store, key) = self;
        if store.lock_table().pending.remove(key) == Some(true) {
            store.build_ended.notify_all();
        }
    }
}

impl Store {
    fn new(budget_bytes: usize) -> Store {
        Store { table: Mutex::default(), build_ended: Condvar::new(), budget_bytes }
    }

    fn lock_table(&self) -> MutexGuard<'_, EntryTable> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get_or_build<T: ByteSize>(&self, key: CacheKey, build: impl FnOnce() -> Option<T>) -> Option<Arc<T>> {
        match self.find_or_reserve(key.with_type::<T>(), T::EVICTION_DELAY_BYTES) {
            Ok(value) => value.downcast().ok(),
            Err(pending) => {
                let value = Arc::new(build()?);
                self.finish_build(pending, value.clone(), value.byte_size(), T::EVICTION_DELAY_BYTES);
                Some(value)
            }
        }
    }

    /// Waits for any build of `key` on another thread. If there is still no value, the caller must build it.
    fn find_or_reserve(&self, key: CacheKey, delay_bytes: u64) -> Result<Arc<dyn Any + Send + Sync>, PendingBuild<'_>> {
        let mut table = self.lock_table();
        loop {
            let time = table.get_use_time(delay_bytes);
            if let Some(entry) = table.entries.get_mut(&key) {
                entry.last_use = time;
                return Ok(entry.value.clone());
            }
            if !*table.pending.entry(key).and_modify(|has_waiter| *has_waiter = true).or_insert(false) {
                return Err(PendingBuild(self, key));
            }
            table = self.build_ended.wait(table).unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn finish_build(
        &self,
        pending: PendingBuild,
        value: Arc<dyn Any + Send + Sync>,
        byte_size: usize,
        delay_bytes: u64,
    ) {
        let key = pending.1;
        let mut table = self.lock_table();
        table.insert(key, value, u32::try_from(byte_size + ENTRY_OVERHEAD_BYTES).unwrap_or(u32::MAX), delay_bytes);
        let evicted = table.evict_excess(self.budget_bytes);
        // Freeing the values takes long, so other threads proceed first.
        drop((table, pending, evicted));
        if !matches!(key.owner, EntryOwner::Unit(_)) {
            SCOPE_KEYS.with_borrow_mut(|keys| keys.as_mut().map(|keys| keys.push(key)));
        }
    }

    fn run_in_scope<R>(&self, work: impl FnOnce() -> R) -> R {
        let outer_keys = SCOPE_KEYS.replace(Some(Vec::new()));
        let result = work();
        self.drop_scope_entries();
        let keys = SCOPE_KEYS.replace(outer_keys).unwrap_or_default();
        SCOPE_KEYS.with_borrow_mut(|outer_keys| outer_keys.as_mut().map(|outer_keys| outer_keys.extend(keys)));
        result
    }

    fn sweep_scope(&self) {
        SCOPE_KEYS.with_borrow_mut(|keys| keys.as_mut().map(|keys| keys.retain(|key| key.owner != EntryOwner::Shared)));
        self.drop_scope_entries();
    }

    fn drop_scope_entries(&self) {
        let Some(mut keys) = SCOPE_KEYS.take() else { return };
        // Dropping a value releases those that it references.
        let rounds = std::iter::repeat_with(|| self.remove_unreferenced(&mut keys));
        if rounds.take_while(|&byte_count| byte_count > 0).sum::<usize>() > TRIM_THRESHOLD_BYTES {
            self.lock_table().entries.shrink_to_fit();
            release_free_pages();
        }
        SCOPE_KEYS.set(Some(keys));
    }

    /// Retains the `keys` whose values are referenced, and drops the entries of the others. Returns their size.
    fn remove_unreferenced(&self, keys: &mut Vec<CacheKey>) -> usize {
        let mut byte_count = 0;
        keys.retain(|key| {
            let mut table = self.lock_table();
            if table.entries.get(key).is_some_and(|entry| Arc::strong_count(&entry.value) > 1) {
                return true;
            }
            let entry = table.remove(key);
            drop(table);
            byte_count += entry.map_or(0, |entry| entry.byte_size as usize);
            false
        });
        byte_count
    }

    /// Returns the size of the entries.
    fn evict_units(&self, unit_serials: &FxHashSet<u32>) -> usize {
        let is_closed = |key: &CacheKey| match key.owner {
            EntryOwner::Unit(serial) | EntryOwner::Function(serial) => unit_serials.contains(&serial),
            EntryOwner::Shared => false,
        };
        let keys = self.lock_table().entries.keys().copied().filter(is_closed).collect_vec();
        keys.iter().filter_map(|key| self.lock_table().remove(key)).map(|entry| entry.byte_size as usize).sum()
    }
}

/// glibc keeps the pages of freed syntax nodes resident, and never uses them for a block as large as a dump.
fn release_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this only returns unused pages to the kernel, under the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::thread;

    use super::*;

    const TEST_BUDGET_BYTES: usize = 1 << 20;

    /// Reports its field as its size.
    struct Blob(usize);
    struct Marker;

    impl ByteSize for Blob {
        fn byte_size(&self) -> usize {
            self.0
        }
    }

    impl ByteSize for Marker {
        const EVICTION_DELAY_BYTES: u64 = 4 * TEST_BUDGET_BYTES as u64;

        fn byte_size(&self) -> usize {
            0
        }
    }

    fn create_store() -> Store {
        Store::new(TEST_BUDGET_BYTES)
    }

    fn find_value<T: ByteSize>(store: &Store, key: CacheKey) -> Option<Arc<T>> {
        store.get_or_build(key, || None)
    }

    fn insert_blob(store: &Store, key: CacheKey, byte_size: usize) -> Arc<Blob> {
        store.get_or_build(key, || Some(Blob(byte_size))).unwrap()
    }

    #[test]
    fn entries_differ_by_type_unit_and_id() {
        let store = create_store();
        let keys = [CacheKey::shared((1, 2)), CacheKey::shared((2, 1)), CacheKey::for_unit(0, (1, 2))];
        for (index, key) in keys.into_iter().enumerate() {
            assert_eq!(insert_blob(&store, key, index).0, index);
            assert_eq!(insert_blob(&store, key, 99).0, index);
            assert!(find_value::<Marker>(&store, key).is_none());
        }
    }

    #[test]
    fn builds_nest_and_a_failed_build_is_retried() {
        let (store, key) = (create_store(), CacheKey::shared(0));
        assert!(store.get_or_build::<Blob>(key, || None).is_none());
        let build = || store.get_or_build(key, || Some(Marker)).map(|_| Blob(7));
        assert_eq!(store.get_or_build(key, build).unwrap().0, 7);
    }

    #[test]
    fn concurrent_requests_build_once() {
        let (store, barrier, build_count) = (create_store(), Barrier::new(8), AtomicUsize::new(0));
        let request = || {
            barrier.wait();
            store.get_or_build(CacheKey::shared(0), || {
                thread::yield_now();
                Some(Blob(build_count.fetch_add(1, Ordering::Relaxed)))
            })
        };
        thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(request))));
        assert_eq!(build_count.into_inner(), 1);
    }

    fn list_cached_ids(store: &Store, ids: Range<u32>) -> Vec<u32> {
        ids.filter(|id| find_value::<Blob>(store, CacheKey::shared(id)).is_some()).collect()
    }

    #[test]
    fn the_least_recently_used_entries_are_evicted() {
        let store = create_store();
        for id in 0..100_u32 {
            insert_blob(&store, CacheKey::shared(id), TEST_BUDGET_BYTES / 10);
            assert!(find_value::<Blob>(&store, CacheKey::shared(0_u32)).is_some());
        }
        let cached = list_cached_ids(&store, 1..100);
        assert!((8..=11).contains(&cached.len()), "{cached:?}");
        assert_eq!(cached[0] as usize, 100 - cached.len());
    }

    #[test]
    fn an_eviction_delay_outlasts_only_that_many_bytes() {
        let (store, key) = (create_store(), CacheKey::shared(0));
        let is_cached_after = |ids: Range<u32>| {
            ids.for_each(|id| drop(insert_blob(&store, CacheKey::shared(id), TEST_BUDGET_BYTES / 10)));
            find_value::<Marker>(&store, key).is_some()
        };
        store.get_or_build(key, || Some(Marker));
        assert!(is_cached_after(0..30));
        assert!(!is_cached_after(30..100));
    }

    #[test]
    fn referenced_values_stay_and_count_toward_the_budget() {
        let store = create_store();
        let insert = |id: u32| insert_blob(&store, CacheKey::shared(id), TEST_BUDGET_BYTES / 100);
        let _referenced = (0..80).map(insert).collect_vec();
        (80..300).for_each(|id| drop(insert(id)));
        assert_eq!(list_cached_ids(&store, 0..80).len(), 80);
        assert!((18..=33).contains(&list_cached_ids(&store, 80..300).len()));
    }

    #[test]
    fn a_few_values_larger_than_the_budget_stay_cached() {
        let store = create_store();
        (0..10_u32).for_each(|id| drop(insert_blob(&store, CacheKey::shared(id), 10 * TEST_BUDGET_BYTES)));
        assert_eq!(list_cached_ids(&store, 0..10), [7, 8, 9]);
    }

    #[test]
    fn evicting_a_unit_keeps_other_entries() {
        let store = create_store();
        let keys =
            [CacheKey::for_unit(1, 0), CacheKey::for_function(1, 0), CacheKey::for_unit(2, 0), CacheKey::shared(0)];
        keys.into_iter().for_each(|key| drop(insert_blob(&store, key, 1)));
        store.evict_units(&FxHashSet::from_iter([1]));
        assert_eq!(keys.map(|key| find_value::<Blob>(&store, key).is_some()), [false, false, true, true]);
    }

    #[test]
    fn a_scope_keeps_earlier_entries_and_those_of_units() {
        let store = create_store();
        let keys =
            [CacheKey::for_function(1, 0), CacheKey::for_unit(1, 1), CacheKey::for_function(1, 2), CacheKey::shared(3)];
        let find_all = || keys.map(|key| find_value::<Blob>(&store, key).is_some());
        insert_blob(&store, keys[0], 1);
        store.run_in_scope(|| {
            keys.into_iter().for_each(|key| drop(insert_blob(&store, key, 1)));
            assert_eq!(find_all(), [true; 4]);
        });
        assert_eq!(find_all(), [true, true, false, false]);
    }

    #[test]
    fn a_sweep_drops_only_the_unreferenced_entries_of_functions() {
        let (store, key, shared_key) = (create_store(), CacheKey::for_function(1, 0), CacheKey::shared(0));
        store.run_in_scope(|| {
            insert_blob(&store, shared_key, 1);
            let blob = insert_blob(&store, key, 1);
            store.sweep_scope();
            assert!(find_value::<Blob>(&store, key).is_some());
            drop(blob);
            store.sweep_scope();
            assert!(find_value::<Blob>(&store, key).is_none());
        });
        assert!(find_value::<Blob>(&store, shared_key).is_some());
    }

    #[test]
    fn a_referenced_entry_passes_to_the_outer_scope() {
        let (store, key) = (create_store(), CacheKey::shared(0));
        store.run_in_scope(|| {
            drop(store.run_in_scope(|| insert_blob(&store, key, 1)));
            assert!(find_value::<Blob>(&store, key).is_some());
        });
        assert!(find_value::<Blob>(&store, key).is_none());
    }
}
