//! The dump files, named and numbered as in GCC 12.

use std::ops::{Index, IndexMut};

use strum::{EnumCount, VariantArray};

use super::context::PassContext;

pub struct GeneratedFile {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, EnumCount, VariantArray)]
pub enum DumpKind {
    /// GCC has no such dump: its front end folds as it parses.
    #[strum(to_string = "004t.unfolded")]
    Unfolded,
    #[strum(to_string = "005t.original")]
    Original,
    #[strum(to_string = "005t.original-raw")]
    OriginalRaw,
    #[strum(to_string = "006t.gimple")]
    Gimple,
    #[strum(to_string = "021t.ssa")]
    Ssa,
    #[strum(to_string = "034t.ccp1")]
    Ccp,
    #[strum(to_string = "252t.optimized")]
    Optimized,
    #[strum(to_string = "253r.expand")]
    Expand,
    #[strum(to_string = "300r.reload")]
    Reload,
    #[strum(to_string = "303r.split2")]
    Split,
    #[strum(to_string = "334r.final")]
    Final,
    #[strum(to_string = "335t.earlydebug")]
    EarlyDebug,
}

#[derive(Default)]
pub struct DumpBuffers([String; DumpKind::COUNT]);

impl DumpBuffers {
    /// Writes the function header to `dump` and returns its buffer.
    pub fn begin_function(&mut self, dump: DumpKind, context: PassContext) -> &mut String {
        context.write_header(&mut self[dump]);
        &mut self[dump]
    }

    pub fn into_files(self, base: &str, is_optimized: bool) -> Vec<GeneratedFile> {
        let written = DumpKind::VARIANTS.iter().zip(self.0).filter(|(dump, _)| is_optimized || **dump != DumpKind::Ccp);
        written.map(|(dump, text)| GeneratedFile { name: format!("{base}.{dump}"), text }).collect()
    }
}

impl Index<DumpKind> for DumpBuffers {
    type Output = String;

    fn index(&self, dump: DumpKind) -> &String {
        &self.0[dump as usize]
    }
}

impl IndexMut<DumpKind> for DumpBuffers {
    fn index_mut(&mut self, dump: DumpKind) -> &mut String {
        &mut self.0[dump as usize]
    }
}
