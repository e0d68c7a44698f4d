//! One function at one pass, with each analysis built when first requested.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::cfg::{
    ControlFlowGraph, Dominators, LayoutContext, LoopForest, build_gimple_cfg, build_rtl_cfg, is_cfglayout,
};
use super::def_use::{self, Reference, RegisterDefUse, SsaDefUse};
use super::jumps::JumpTable;
use super::program::Program;
use super::symbols::SymbolTable;
use super::typing::TypeScope;
use crate::cache::{self, ByteSize};
use crate::database::{Function, ItemRef, PassId};
use crate::syntax::rtl::Uid;
use crate::syntax::tree::Name;
use crate::syntax::{FunctionDump, ItemKind, Level};
use crate::text::Location;

/// A handle that is cheap to create. The analyses are shared through the cache, and live as long as the handle.
pub struct Body {
    function: Function,
    pass: PassId,
    dump: Arc<FunctionDump>,
    is_cached: bool,
    program: OnceLock<Arc<Program>>,
    symbols: OnceLock<Arc<SymbolTable>>,
    jumps: OnceLock<Arc<JumpTable>>,
    cfg: OnceLock<Arc<ControlFlowGraph>>,
    dominators: OnceLock<Arc<Dominators>>,
    loops: OnceLock<Arc<LoopForest>>,
    ssa_def_use: OnceLock<Arc<SsaDefUse>>,
    register_def_use: OnceLock<Arc<RegisterDefUse>>,
    insn_index: OnceLock<Arc<InsnIndex>>,
}

impl Body {
    /// `None` if `pass` did not dump `function`.
    pub fn get(function: &Function, pass: PassId) -> Option<Body> {
        Some(Body::new(function, pass, function.get_dump(pass)?))
    }

    /// `dump` must be the dump of `function` at `pass`.
    pub fn new(function: &Function, pass: PassId, dump: Arc<FunctionDump>) -> Body {
        let (program, symbols, jumps, cfg, dominators, loops, ssa_def_use, register_def_use, insn_index) =
            Default::default();
        let function = function.clone();
        Body {
            function,
            pass,
            dump,
            is_cached: true,
            program,
            symbols,
            jumps,
            cfg,
            dominators,
            loops,
            ssa_def_use,
            register_def_use,
            insn_index,
        }
    }

    /// [`Self::new`] for a scan of many passes. Its analyses are not cached, so they are freed with it.
    pub fn new_uncached(function: &Function, pass: PassId, dump: FunctionDump) -> Body {
        Body { is_cached: false, ..Body::new(function, pass, Arc::new(dump)) }
    }

    pub fn function(&self) -> &Function {
        &self.function
    }

    pub fn pass(&self) -> PassId {
        self.pass
    }

    pub fn dump(&self) -> &Arc<FunctionDump> {
        &self.dump
    }

    pub fn program(&self) -> &Program {
        self.program.get_or_init(|| Program::get(self.function.unit()))
    }

    fn get_analysis<'b, T: ByteSize>(&self, cell: &'b OnceLock<Arc<T>>, build: impl FnOnce() -> T) -> &'b Arc<T> {
        cell.get_or_init(|| match self.is_cached {
            true => cache::get_or_insert_with(self.function.to_cache_key(self.pass), build),
            false => Arc::new(build()),
        })
    }

    pub fn symbols(&self) -> &SymbolTable {
        self.get_analysis(&self.symbols, || SymbolTable::build(&self.dump))
    }

    /// The scope memoizes spellings, so keep it for a series of queries.
    pub fn types(&self) -> TypeScope<'_> {
        TypeScope::new(&self.function, self.pass, &self.dump, self.symbols(), self.program().types())
    }

    pub fn jumps(&self) -> &JumpTable {
        self.get_analysis(&self.jumps, || JumpTable::build(&self.dump))
    }

    /// For GIMPLE and RTL.
    pub fn cfg(&self) -> &Arc<ControlFlowGraph> {
        self.get_analysis(&self.cfg, || match self.dump.level {
            Level::Rtl => {
                let layout = is_cfglayout(&self.dump).then(|| self.read_layout_context().unwrap_or_default());
                build_rtl_cfg(&self.dump, self.jumps(), layout.as_ref())
            }
            _ => build_gimple_cfg(&self.dump, self.jumps()),
        })
    }

    fn read_layout_context(&self) -> Option<LayoutContext> {
        let unit = self.function.unit();
        let pass = unit.find_pass(Level::Rtl, "expand").filter(|&pass| pass != self.pass)?;
        let expansion = Body::get(&self.function, pass)?;
        Some(LayoutContext::from_expansion(unit.pass(pass).number, &expansion.dump, expansion.jumps(), expansion.cfg()))
    }

    pub fn dominators(&self) -> &Dominators {
        self.get_analysis(&self.dominators, || Dominators::compute(self.cfg()))
    }

    pub fn loops(&self) -> &LoopForest {
        self.get_analysis(&self.loops, || LoopForest::compute(self.cfg(), self.dominators()))
    }

    /// The SSA name that a statement defines. [`SymbolTable::find_definition`] is the inverse.
    pub fn find_ssa_result(&self, item_id: usize) -> Option<&str> {
        def_use::find_ssa_result(&self.dump, self.symbols(), item_id)
    }

    /// The SSA names that a statement uses, left to right.
    pub fn iter_ssa_operands(&self, item_id: usize) -> impl Iterator<Item = &str> {
        def_use::iter_ssa_operands(&self.dump, self.symbols(), item_id)
    }

    pub fn ssa_def_use(&self) -> &SsaDefUse {
        self.get_analysis(&self.ssa_def_use, || SsaDefUse::build(&self.dump, self.symbols()))
    }

    /// The statement of each use of the SSA name `name`, in order.
    pub fn iter_ssa_uses(&self, name: &str) -> impl Iterator<Item = usize> + use<'_> {
        let def_use = self.ssa_def_use();
        self.symbols().find_ssa_version(name).into_iter().flat_map(|version| def_use.iter_uses(version))
    }

    /// Parses every insn.
    pub fn register_def_use(&self) -> &RegisterDefUse {
        let build = || RegisterDefUse::build(&self.dump, self.cfg().clone(), self.program().target().to_word_layout());
        self.get_analysis(&self.register_def_use, build)
    }

    /// Every occurrence of the symbol that `name` refers to.
    pub fn find_name_references(&self, name: &Name) -> Vec<Reference> {
        def_use::find_name_references(&self.dump, self.symbols(), name)
    }

    /// Every occurrence of register `number`.
    pub fn find_register_references(&self, number: u32) -> Vec<Reference> {
        self.iter_register_references(0..self.dump.items.len(), number).collect()
    }

    /// The occurrences of register `number` in `item_ids`. Unlike [`Self::register_def_use`], it parses few insns.
    pub fn iter_register_references(
        &self,
        item_ids: impl Iterator<Item = usize>,
        number: u32,
    ) -> impl Iterator<Item = Reference> {
        def_use::iter_register_references(&self.dump, item_ids, number)
    }

    pub fn to_item_ref(&self, item_id: usize) -> ItemRef {
        ItemRef { pass: self.pass, item_id }
    }

    /// The source position that the dump records for an item.
    pub fn get_location(&self, item_id: usize) -> Option<Location> {
        self.dump.get_location(item_id)
    }

    /// The item of the insn or label that has `uid`. An insn in a delay slot is in the item of its `sequence`.
    pub fn find_insn(&self, uid: Uid) -> Option<usize> {
        self.get_analysis(&self.insn_index, || InsnIndex(self.iter_insn_uids().collect())).0.get(&uid).copied()
    }

    /// Each insn's and label's UID with its item, in order.
    pub fn iter_insn_uids(&self) -> impl Iterator<Item = (Uid, usize)> {
        // A deleted insn may remain as a note with the same UID.
        let items = self.dump.items.iter().enumerate().filter(|(_, item)| item.kind != ItemKind::Annotation);
        items.flat_map(|(item_id, item)| {
            let sequence = self.dump.is_sequence(item_id).then(|| self.dump.get_insn(item_id)).flatten();
            let inner_uids = sequence.into_iter().flat_map(|insn| &insn.sequence_insns).filter_map(|insn| insn.uid);
            item.uid.into_iter().chain(inner_uids).map(move |uid| (uid, item_id))
        })
    }
}

struct InsnIndex(FxHashMap<Uid, usize>);

impl ByteSize for InsnIndex {
    fn byte_size(&self) -> usize {
        24 * self.0.len()
    }
}
