//! What GCC knew about the functions that a unit calls but does not define. Only its call insns show that.

use std::sync::Arc;

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use crate::cache::{self, ByteSize};
use crate::database::Unit;
use crate::syntax::rtl::{Code, Expr, Insn, RegNoteKind};
use crate::syntax::{ItemSubkind, Level};

const MAX_INSNS_TO_RESULT: usize = 3;

/// In the order of precedence, where the calls of one function differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CalleeKind {
    /// No pass may add, drop or reorder its calls.
    HasEffects,
    /// It also has the `malloc` attribute.
    Allocates,
    DoesNotReturn,
    /// It is `const` or `pure`, or no RTL shows that it is not.
    MayLackEffects,
}

pub struct CalleeTable {
    /// `None` stands for every indirect call.
    kinds: FxHashMap<Option<CompactString>, CalleeKind>,
}

impl CalleeTable {
    pub fn get(unit: &Unit) -> Arc<CalleeTable> {
        cache::get_or_insert_with(unit.to_cache_key(()), || {
            let (mut kinds, first_pass) = (FxHashMap::default(), unit.iter_pipeline_at(Level::Rtl).next());
            for dump in unit.functions().iter().filter_map(|function| function.read_dump_uncached(first_pass?)) {
                for (item_id, call) in
                    dump.iter_subkind(ItemSubkind::CallInsn).filter_map(|id| Some((id, dump.get_insn(id)?)))
                {
                    // The note is on the insn that copies the result, which may follow adjustments of the stack.
                    let following = (item_id + 1..dump.items.len()).filter_map(|id| dump.get_insn(id));
                    let allocates =
                        following.take(MAX_INSNS_TO_RESULT).any(|it| it.find_note(RegNoteKind::Noalias).is_some());
                    let (symbol, kind) = classify_call(call, allocates);
                    kinds.entry(symbol).and_modify(|known| *known = kind.max(*known)).or_insert(kind);
                }
            }
            CalleeTable { kinds }
        })
    }

    /// `symbol` is `None` for an indirect call.
    pub fn get_kind(&self, symbol: Option<&str>) -> CalleeKind {
        self.kinds.get(&symbol.map(Into::into)).copied().unwrap_or(CalleeKind::MayLackEffects)
    }
}

fn classify_call(insn: &Insn, allocates: bool) -> (Option<CompactString>, CalleeKind) {
    let call = insn.pattern.iter().flat_map(Expr::walk).find(|expr| expr.code == Code::Call);
    let direct_address = call.and_then(|call| call.operands.first()?.operands.first());
    let noted_address = insn.find_note(RegNoteKind::CallDecl).and_then(|note| note.value.as_ref());
    let symbol = direct_address.into_iter().chain(noted_address).find_map(Expr::as_symbol);
    let kind = match insn.find_note(RegNoteKind::Noreturn) {
        Some(_) if symbol.is_some() => CalleeKind::DoesNotReturn,
        None if !insn.is_const_or_pure_call() && allocates => CalleeKind::Allocates,
        None if !insn.is_const_or_pure_call() => CalleeKind::HasEffects,
        _ => CalleeKind::MayLackEffects,
    };
    (symbol.map(|symbol| symbol.trim_prefix('*').into()), kind)
}

pub fn describe_call(symbol: Option<&str>) -> String {
    symbol.map_or("an indirect call".to_owned(), |symbol| format!("a call of `{symbol}`"))
}

/// Whether GCC may know what the library function `symbol` does, and replace or remove its calls.
pub fn may_be_built_in(symbol: &str) -> bool {
    const PREFIXES: [&str; 17] = [
        "mem",
        "str",
        "stp",
        "bcopy",
        "bzero",
        "aligned_alloc",
        "posix_memalign",
        "fput",
        "fwrite",
        "put",
        "exec",
        "fork",
        "fe",
        "sincos",
        "frexp",
        "modf",
        "remquo",
    ];
    let is_reserved = symbol.starts_with('_') && (!symbol.starts_with("_Z") || symbol[2..].starts_with(['n', 'd']));
    is_reserved || symbol.contains("printf") || PREFIXES.iter().any(|prefix| symbol.starts_with(prefix))
}

impl ByteSize for CalleeTable {
    fn byte_size(&self) -> usize {
        48 * self.kinds.len()
    }
}
