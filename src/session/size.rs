//! The size of each function's code and stack frame.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::correlate::symbols::{find_current_output, find_object_file, has_output};
use crate::database::{Function, Unit};
use crate::driver::RecordedSizes;
use crate::ir::{Body, measure_stack_frame};
use crate::syntax::asm_lexer::{AsmStatement, iter_asm_statements};
use crate::syntax::function_name::demangle_symbol;
use crate::syntax::rtl::{Code, Insn};
use crate::syntax::stack_usage::FrameKind;
use crate::syntax::{ItemKind, Level};

/// The sizes of one symbol in the generated code. `None` is unknown.
#[derive(Clone, Debug, Default)]
pub struct FunctionSize {
    /// `None` for code that has no dump of its own: the cold part of a function, a thunk, or top-level assembly.
    pub function: Option<Function>,
    pub symbol: String,
    pub insn_count: Option<u64>,
    /// As `nm -S` gives it.
    pub code_bytes: Option<u64>,
    /// As `-fstack-usage` gives it.
    pub stack_frame: Option<(u64, FrameKind)>,
}

impl FunctionSize {
    /// The name, with the parameter types where the symbol has them.
    pub fn format_label(&self) -> String {
        let format_symbol = || demangle_symbol(&self.symbol).unwrap_or_else(|| self.symbol.clone());
        self.function.as_ref().map_or_else(format_symbol, Function::label)
    }

    /// Counts the insns in the `final` dump, for a unit without assembly. Parses them.
    pub fn count_final_insns(&self) -> Option<u64> {
        let function = self.function.as_ref()?;
        let dump = function.get_dump(function.unit().find_pass(Level::Rtl, "final")?)?;
        let is_marker =
            |insn: &Insn| insn.pattern.as_ref().is_some_and(|it| matches!(it.code, Code::Use | Code::Clobber));
        let insns =
            dump.iter_item_ids(ItemKind::Code).filter(|&item_id| !dump.get_insn(item_id).is_some_and(is_marker));
        (!dump.items.is_empty()).then(|| insns.count() as u64)
    }

    /// Measures the prologue in the RTL. The frame is at least as large.
    pub fn measure_prologue(&self) -> Option<u64> {
        let function = self.function.as_ref()?;
        measure_stack_frame(&Body::get(function, function.unit().find_pass(Level::Rtl, "pro_and_epilogue")?)?)
    }
}

/// Measures the functions of `unit` that have code, in the order in which GCC generated them. Parses no dump.
pub fn measure_functions(unit: &Unit) -> Vec<FunctionSize> {
    let RecordedSizes { code, frames } = read_sizes(unit);
    let pass = unit.find_pass(Level::Gimple, "optimized").or_else(|| unit.iter_pipeline_at(Level::Rtl).next());
    let functions = unit.functions().into_iter().filter(|function| function.byte_count() > 0);
    let functions = functions.sorted_by_cached_key(|it| Some(it.find_section(pass?)?.range.start)).collect_vec();
    // The names in `frames` are ambiguous, but there is one for each function, in the same order.
    let has_frames = pass.is_some() && frames.len() == functions.len();
    let to_size = |(index, function): (usize, Function)| FunctionSize {
        symbol: function.key().to_owned(),
        function: Some(function),
        stack_frame: has_frames.then(|| (frames[index].byte_count, frames[index].kind)),
        ..FunctionSize::default()
    };
    let mut sizes = functions.into_iter().enumerate().map(to_size).collect_vec();

    let mut indices: FxHashMap<String, usize> = sizes.iter().map(|size| size.symbol.clone()).zip(0..).collect();
    for extent in code {
        let known_index = extent.symbols.iter().find_map(|symbol| find_symbol_index(&indices, symbol));
        let index = known_index.unwrap_or_else(|| {
            sizes.push(FunctionSize {
                symbol: extent.symbols.first().cloned().unwrap_or_default(),
                ..FunctionSize::default()
            });
            sizes.len() - 1
        });
        indices.extend(extent.symbols.into_iter().map(|symbol| (symbol, index)));
        sizes[index].code_bytes = Some(extent.byte_count);
    }
    count_instructions(unit, &indices, &mut sizes);
    // A unit that emits no function has no late dump, and its early ones list functions that were never used.
    if pass.is_none() && has_output(unit) && !unit.is_slim_lto() {
        sizes.retain(|size| size.insn_count.is_some() || size.code_bytes.is_some());
    }
    sizes
}

/// Some targets put an underscore before every symbol, and 64-bit PowerPC labels the code `.L.name`.
fn find_symbol_index(indices: &FxHashMap<String, usize>, label: &str) -> Option<usize> {
    indices.get(label).or_else(|| indices.get(label.strip_prefix(".L.").or(label.strip_prefix('_'))?)).copied()
}

/// Without a record, reads the object file and the `.su` file that the user's build left beside the dumps.
fn read_sizes(unit: &Unit) -> RecordedSizes {
    match unit.manifest() {
        Some(manifest) => manifest
            .sizes
            .as_ref()
            .and_then(|name| RecordedSizes::read(&unit.directory().join(name)))
            .unwrap_or_default(),
        None => {
            let (object, stack_usage) = (find_object_file(unit), find_current_output(unit, &["su"]));
            RecordedSizes::from_outputs(object.as_deref(), stack_usage.as_deref())
        }
    }
}

/// Counts the instructions from each symbol's label to the next one, or to the directive that ends it.
fn count_instructions(unit: &Unit, indices: &FxHashMap<String, usize>, sizes: &mut [FunctionSize]) {
    let Some(assembly) = unit.iter_pipeline_at(Level::Asm).next() else { return };
    let mut current = None;
    unit.for_each_line(assembly, |line| {
        for statement in iter_asm_statements(line) {
            match (statement, current) {
                (AsmStatement::Label(label), _) if let Some(index) = find_symbol_index(indices, label) => {
                    sizes[*current.insert(index)].insn_count.get_or_insert(0);
                }
                (AsmStatement::Directive { name: ".size", operands }, _) => {
                    current.take_if(|_| {
                        operands.split(',').next().and_then(|it| find_symbol_index(indices, it)).is_some()
                    });
                }
                (AsmStatement::Instruction(_), Some(index)) => *sizes[index].insn_count.get_or_insert(0) += 1,
                _ => {}
            }
        }
    });
}
