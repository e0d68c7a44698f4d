//! Ranks and names functions for the viewer: the user's own code first, under the shortest name that identifies it.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::facade::Session;
use crate::database::{Function, Unit};
use crate::syntax::short_names::demangle_briefly;

/// A longer signature is reduced to the function's name.
const MAX_LABEL_BYTES: usize = 48;
/// The most words that are added to a name to distinguish it from others.
const MAX_DISTINGUISHING_WORDS: usize = 3;

/// The sources with which CMake, Meson and Autoconf test a compiler.
const PROBE_NAMES: [&str; 7] =
    ["CompilerId", "CompilerABI", "CMakeTmp", "CMakeScratch", "feature_tests.", "meson-private", "conftest."];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FunctionStatus {
    Emitted,
    /// It reached GIMPLE, and was then inlined or removed.
    Inlined,
    /// Only the front end saw it.
    Unused,
}

pub struct FunctionListing {
    pub function: Function,
    pub label: String,
    pub status: FunctionStatus,
    /// Whether it belongs to the standard library or to a build system's probe.
    pub is_foreign: bool,
}

impl Session {
    /// Lists the emitted functions first, and within each status the user's own first.
    pub fn list_ranked_functions(&self) -> Vec<FunctionListing> {
        let to_listing = |function: Function| FunctionListing {
            label: format_short_label(&function),
            status: match (function.byte_count(), function.symbol()) {
                (1.., _) => FunctionStatus::Emitted,
                (0, Some(_)) => FunctionStatus::Inlined,
                (0, None) => FunctionStatus::Unused,
            },
            is_foreign: is_library_function(&function) || is_probe_unit(function.unit()),
            function,
        };
        let mut listings = self.list_functions().into_iter().map(to_listing).collect_vec();
        let groups =
            listings.iter_mut().into_group_map_by(|it| (it.function.unit().serial(), it.label.clone(), it.status));
        groups.into_values().filter(|group| group.len() > 1).for_each(distinguish_labels);
        listings.sort_by_key(|listing| (listing.status, listing.is_foreign));
        listings
    }
}

/// Formats the signature if it is short, and otherwise the name. Overloads may share the result.
pub fn format_short_label(function: &Function) -> String {
    let label = format_signature(function);
    if label.len() <= MAX_LABEL_BYTES || !label.contains(['(', '<']) { label } else { function.bare_name() }
}

fn format_signature(function: &Function) -> String {
    function.symbol().and_then(|symbol| demangle_briefly(symbol, true)).unwrap_or_else(|| function.name().to_owned())
}

/// Appends the words of each signature that not all of `group` have, and a number if that does not suffice.
fn distinguish_labels(mut group: Vec<&mut FunctionListing>) {
    let signatures = group.iter().map(|listing| format_signature(&listing.function)).collect_vec();
    let words = signatures.iter().map(|signature| iter_signature_words(signature).counts()).collect_vec();
    let counts_by_word = words.iter().flatten().map(|(&word, &count)| (word, count)).into_group_map();
    let is_common = |word: &str| counts_by_word[word].len() == words.len() && counts_by_word[word].iter().all_equal();
    let common: FxHashSet<&str> = counts_by_word.keys().copied().filter(|word| is_common(word)).collect();
    for (listing, signature) in group.iter_mut().zip(&signatures) {
        // The words that the fewest others have say the most.
        let distinct = iter_signature_words(signature).unique().filter(|word| !common.contains(word));
        let distinct = distinct.sorted_by_key(|word| counts_by_word[word].len());
        let distinct = distinct.take(MAX_DISTINGUISHING_WORDS).join(", ");
        if !distinct.is_empty() {
            listing.label += &format!(" (…{distinct}…)");
        }
    }
    for duplicates in group.into_iter().into_group_map_by(|it| it.label.clone()).into_values().filter(|it| it.len() > 1)
    {
        duplicates.into_iter().zip(1..).for_each(|(listing, ordinal)| listing.label += &format!(" #{ordinal}"));
    }
}

fn iter_signature_words(signature: &str) -> impl Iterator<Item = &str> {
    signature.split([' ', ',', '<', '>', '(', ')', '[', ']', ':', ';', '=']).filter(|word| !word.is_empty())
}

/// Whether the name is in the namespaces of the C++ library, or is reserved for the implementation.
pub(super) fn is_library_function(function: &Function) -> bool {
    let name = if function.name().contains(' ') { function.bare_name() } else { function.name().to_owned() };
    ["std::", "__", "_GLOBAL__"].iter().any(|prefix| name.starts_with(prefix))
}

pub(super) fn is_probe_unit(unit: &Unit) -> bool {
    PROBE_NAMES.iter().any(|name| unit.name().contains(name))
}
