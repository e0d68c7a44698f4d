//! Lowers and compiles the functions of one snapshot, as a run asks for them.

use std::cell::RefCell;
use std::sync::Arc;

use compact_str::CompactString;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::interpreter::{Bytecode, Module};
use super::snapshot::{Phase, Pipeline, Snapshot, extract_clone_symbol};
use crate::cache::{self, ByteSize};
use crate::database::Unit;
use crate::ir::Body;
use crate::lir::{self, FunctionBuilder, Image, LoweringOptions};
use crate::syntax::Level;
use crate::syntax::function_name::iter_clone_origins;

pub struct Loader<'l> {
    unit: &'l Unit,
    pipeline: &'l Pipeline,
    image: &'l Image,
    snapshot: Snapshot<'l>,
    options: LoweringOptions,
    loaded: RefCell<FxHashMap<CompactString, Option<LoadedFunction>>>,
    /// The symbols that the run has asked for.
    requests: RefCell<Vec<CompactString>>,
}

#[derive(Clone)]
struct LoadedFunction {
    code: Arc<Bytecode>,
    text_hash: u128,
}

/// Identifies the version of a function that a run used. Both hashes are zero if the program had no such function.
#[derive(Clone, Debug)]
pub struct Dependency {
    pub symbol: CompactString,
    /// Equal for equal behavior.
    code_hash: u64,
    /// Equal for equal dump items too.
    text_hash: u128,
}

impl<'l> Loader<'l> {
    pub fn new(
        unit: &'l Unit,
        pipeline: &'l Pipeline,
        image: &'l Image,
        snapshot: Snapshot<'l>,
        options: LoweringOptions,
    ) -> Loader<'l> {
        Loader { unit, pipeline, image, snapshot, options, loaded: RefCell::default(), requests: RefCell::default() }
    }

    pub fn find_body(&self, symbol: &str) -> Option<Body> {
        let own_body = self.unit.find_function(symbol).and_then(|function| {
            let pass = self.snapshot.select_pass.map_or(self.snapshot.pass, |select_pass| select_pass(&function));
            self.pipeline.find_body(&function, pass)
        });
        own_body.or_else(|| {
            let is_early = self.pipeline.get_phase(self.snapshot.pass) == Some(Phase::Early);
            let symbol = &is_early.then(|| extract_clone_symbol(symbol))?;
            let mut parents = iter_clone_origins(symbol).filter_map(|it| self.unit.find_function(it));
            parents.find_map(|parent| self.pipeline.find_split_body(&parent, symbol))
        })
    }

    /// Returns what the run has loaded since the last call.
    pub fn take_dependencies(&self) -> Vec<Dependency> {
        self.requests.take().into_iter().unique().map(|symbol| self.identify(symbol)).collect()
    }

    /// Whether this snapshot has the same version of a function. `compares_items` also requires the same dump items.
    pub fn satisfies(&self, dependency: &Dependency, compares_items: bool) -> bool {
        let own = self.identify(dependency.symbol.clone());
        own.code_hash == dependency.code_hash && (!compares_items || own.text_hash == dependency.text_hash)
    }

    fn identify(&self, symbol: CompactString) -> Dependency {
        let (code_hash, text_hash) = self.load(&symbol).map_or((0, 0), |it| (it.code.hash, it.text_hash));
        Dependency { symbol, code_hash, text_hash }
    }

    fn load(&self, symbol: &str) -> Option<LoadedFunction> {
        let compile = || self.find_body(symbol).map(|body| self.compile(symbol, &body));
        self.loaded.borrow_mut().entry(symbol.into()).or_insert_with(compile).clone()
    }

    /// Most passes leave most functions unchanged, so the result is cached by text.
    fn compile(&self, symbol: &str, body: &Body) -> LoadedFunction {
        let dump = body.dump();
        let code_start = dump.get_log().len();
        let code_end = dump.items.last().map_or(code_start, |last| last.span.end as usize);
        let text_hash = xxh3_128(&dump.text.as_bytes()[code_start..code_end]);
        let stage = (dump.level == Level::Rtl).then(|| lir::rtl::get_stage(body));
        let key = self.unit.to_cache_key((symbol, text_hash, stage, dump.diagnostics.len(), self.options));
        let code = cache::get_or_insert_with(key, || Bytecode::compile(self.lower(body), self.options));
        LoadedFunction { code, text_hash }
    }

    fn lower(&self, body: &Body) -> lir::Function {
        if let Some(diagnostic) = body.dump().diagnostics.first() {
            let mut builder = FunctionBuilder::default();
            builder.unsupported(format!("a damaged dump ({})", diagnostic.message));
            return builder.finish();
        }
        match body.dump().level {
            Level::Rtl => lir::rtl::lower_function(body, self.image, self.options),
            _ => lir::gimple::lower_function(body, self.image, self.options),
        }
    }
}

impl Module for Loader<'_> {
    fn image(&self) -> Option<&Image> {
        Some(self.image)
    }

    fn load_function(&self, symbol: &str) -> Option<Arc<Bytecode>> {
        self.requests.borrow_mut().push(symbol.into());
        self.load(symbol).map(|function| function.code)
    }
}

impl ByteSize for Bytecode {
    fn byte_size(&self) -> usize {
        /// An operation and the instruction that it was compiled from.
        const BYTES_PER_OP: usize = 96;
        self.ops.len() * BYTES_PER_OP + size_of_val(&self.function.operands[..])
    }
}
