//! What all the functions of a unit share: the target and the named types.

use std::sync::{Arc, OnceLock};

use super::evidence::{Evidence, Fact};
use super::typing::{TypeTable, find_own_sources};
use crate::c::{ConstantFinder, MacroOption};
use crate::cache::{self, ByteSize};
use crate::database::{PassId, Unit};
use crate::syntax::Level;
use crate::syntax::rtl::RtlSample;
use crate::target::{LayoutOrigin, Target, infer_target};
use crate::types::Type;

/// Bounds on the RTL from which a target is inferred.
const MAX_SAMPLE_FUNCTIONS: usize = 64;
const MAX_SAMPLE_BYTES: usize = 1 << 19;

pub struct Program {
    unit: Unit,
    types: TypeTable,
    constants: OnceLock<ConstantFinder>,
}

impl Program {
    pub fn get(unit: &Unit) -> Arc<Program> {
        cache::get_or_insert_with(unit.to_cache_key(()), || {
            let recorded =
                unit.manifest().and_then(|manifest| Some(Target::from_recorded(manifest.target?, &manifest.machine)));
            let target = recorded.unwrap_or_else(|| infer_target(&read_rtl_sample(unit)));
            Program { unit: unit.clone(), types: TypeTable::new(unit, target), constants: OnceLock::new() }
        })
    }

    pub fn target(&self) -> &Target {
        &self.types.target
    }

    pub fn types(&self) -> &TypeTable {
        &self.types
    }

    /// Evaluates constant expressions with the macros and enumerators of the unit's own source files.
    pub fn constants(&self) -> &ConstantFinder {
        self.constants.get_or_init(|| {
            let options = self.unit.manifest().and_then(|manifest| MacroOption::parse_command(&manifest.command));
            ConstantFinder::new(&find_own_sources(&self.unit), options.as_deref(), self.target().data_layout)
        })
    }

    /// Whether the width of `ty` rests on nothing but the host's size of `long`.
    pub fn is_width_assumed(&self, ty: &Fact<Type>) -> bool {
        let Target { origin, data_layout, .. } = self.target();
        *origin == LayoutOrigin::Assumed
            && ty.evidence == Evidence::Inferred
            && ty.value.to_int_type().is_some_and(|ty| ty.bits == data_layout.long_bits)
    }
}

impl ByteSize for Program {
    fn byte_size(&self) -> usize {
        // An estimate, because its tables grow after it is cached.
        64 << 10
    }
}

fn read_rtl_sample(unit: &Unit) -> RtlSample {
    let functions = unit.functions();
    let read_pass = |pass: PassId| {
        let mut sections = functions.iter().take(MAX_SAMPLE_FUNCTIONS).filter_map(|function| function.read_text(pass));
        let mut text = String::new();
        while text.len() <= MAX_SAMPLE_BYTES
            && let Some(section) = sections.next()
        {
            text += &section;
        }
        text
    };
    let mut passes = unit.iter_pipeline_at(Level::Rtl);
    let first_pass = passes.next().map_or_default(read_pass);
    let last_pass = passes.next_back().filter(|_| first_pass.len() < MAX_SAMPLE_BYTES).map_or_default(read_pass);
    RtlSample { first_pass, last_pass }
}
