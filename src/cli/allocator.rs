//! Parameters of glibc's allocator that keep resident memory close to live memory.

/// The viewer's jobs run on many threads, and glibc gives each thread an arena. The single arena grows in large
/// steps, because growing it blocks every thread. Call this before starting a thread.
pub fn limit_arena_count() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this only sets the allocator's parameters, under its own lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_TOP_PAD, 4 << 20);
    }
}

/// By default glibc raises its mmap threshold after a large block is freed. Dumps then share the heap with small
/// syntax nodes, which keep the space of an evicted dump resident. A block above a fixed threshold is instead unmapped
/// when it is freed. Each of its pages then costs a page fault, so most sections of a dump are below the threshold.
pub fn unmap_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: as above.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
        // Setting one threshold also fixes the other, at a value that would trim the heap after each function.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
    }
}
