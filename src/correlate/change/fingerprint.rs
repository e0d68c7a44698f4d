//! Hashes of a function's code that ignore its numbering.

use std::cell::LazyCell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use xxhash_rust::xxh3::xxh3_128;

use crate::cache::{self, ByteSize, CacheKey};
use crate::ir::SymbolTable;
use crate::syntax::canonical::CanonicalForm;
use crate::syntax::splitter::find_code_start;
use crate::syntax::{FunctionDump, ItemKind, Level};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    pub code_hash: u64,
    /// Differs after a pass has replaced insns by equivalent ones. It means nothing between two compilations.
    uid_hash: u64,
}

impl ByteSize for Option<Fingerprint> {
    /// It stands for a whole dump, and a reload needs it again after every dump of the function has been read.
    const EVICTION_DELAY_BYTES: u64 = 1 << 30;

    fn byte_size(&self) -> usize {
        size_of::<Self>()
    }
}

pub fn canonicalize(dump: &FunctionDump) -> CanonicalForm {
    let symbols = LazyCell::new(|| SymbolTable::build(dump));
    CanonicalForm::build(dump, &|name| symbols.is_ssa_name(name))
}

/// Returns `None` if `section` has only a log. The result is cached by text, because most passes change nothing.
pub fn compute_fingerprint(level: Level, section: String) -> Option<Fingerprint> {
    let code = &section[find_code_start(level, &section).unwrap_or(0)..];
    *cache::get_or_insert_with(CacheKey::shared((level, xxh3_128(code.as_bytes()))), || {
        let dump = FunctionDump::split(level, section);
        let uids: Vec<_> = dump.iter_item_ids(ItemKind::Code).filter_map(|item_id| dump.items[item_id].uid).collect();
        let (code_hash, uid_hash) = (canonicalize(&dump).compute_fingerprint(), FxBuildHasher.hash_one(uids));
        (!dump.items.is_empty()).then_some(Fingerprint { code_hash, uid_hash })
    })
}
