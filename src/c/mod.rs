//! The C front end: source text to typed GENERIC trees, and constant folding.
//!
//! The built-in compiler translates whole files with [`translate`]. The fold detector evaluates constant expressions in
//! arbitrary C with [`ConstantFinder`].

mod ast;
mod attributes;
mod compatibility;
mod error;
mod fold;
mod headers;
mod layout;
mod literal;
mod literal_parser;
mod omitted_names;
mod parse;
mod partial;
mod preprocess;
mod promotion;
mod scanner;
mod sema;
mod token;
pub mod tree;
mod typedefs;

pub use error::{CompileError, SourcePosition, Validity};
pub use fold::ConstantFolder;
pub use layout::{RecordDecl, RecordTable};
pub use literal::Literal;
pub use parse::MAX_DEPTH;
pub use partial::{ConstantFinder, SourceConstant};
pub use preprocess::{MacroOption, PreprocessorOptions, SourceSet};

use crate::target::DataLayout;

/// Translates the main file of `sources`, which must be in the C subset, to unfolded GENERIC and a list of warnings.
///
/// Recursion follows the program's nesting, up to [`MAX_DEPTH`], so the caller must provide a large stack.
pub fn translate(
    sources: &SourceSet,
    options: &PreprocessorOptions,
    layout: DataLayout,
) -> Result<(tree::TranslationUnit, Vec<CompileError>), CompileError> {
    let arena = preprocess::TextArena::new();
    let (tokens, warnings) = preprocess::preprocess(sources, &arena, options, layout)?;
    let mut tokens = attributes::remove_attributes(&tokens)?;
    typedefs::mark_typedef_names(&mut tokens);
    let mut sema = sema::Sema::new(layout);
    sema.constant_folder.warnings = warnings;
    sema.source_paths = sources.iter_files().map(|file| &*file.path).collect();
    sema.analyze_unit(&parse::parse_unit(&tokens)?)
}
