//! The comparison of two builds.

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::{FxHashMap, FxHashSet};

use super::facade::Session;
use crate::correlate::change::{self, ComparisonResult, PassComparison};
use crate::correlate::symbols::{
    Mismatch, MissingOutput, OutputKind, SymbolDifference, SymbolProperty, compare_symbols, has_output,
    iter_function_symbols,
};
use crate::database::{Function, PassId, Unit};

/// The first pass at which two builds of a function differ.
#[derive(Clone, Debug)]
pub struct Divergence {
    pub at: PassComparison,
    /// The last earlier pass at which they are equal.
    pub last_equal: Option<PassComparison>,
}

/// A difference between the assembly or object files of two builds.
#[derive(Clone, Debug)]
pub struct OutputDifference {
    pub output: OutputKind,
    /// `None` for data, and for code that no dump shows.
    pub function: Option<Function>,
    pub symbol: SymbolDifference,
}

impl Session {
    /// Finds this session's version of a `function` of `other`, which is another build or an earlier compilation.
    pub fn find_counterpart(&self, function: &Function, other: &Session) -> Option<Function> {
        let unit = self.find_matching_unit(function.unit(), other)?;
        // A function that a build never compiled has a name there, but no symbol.
        let find_by_name =
            || unit.find_function(function.name()).filter(|found| found.symbol().and(function.symbol()).is_none());
        let find_by_description = || {
            let description = strip_source_path(function.name())?;
            unit.functions().into_iter().find(|found| strip_source_path(found.name()) == Some(description))
        };
        find_by_key(unit, function.key()).or_else(find_by_name).or_else(find_by_description)
    }

    /// Units match by name, unless each build has only one.
    fn find_matching_unit(&self, unit: &Unit, other: &Session) -> Option<&Unit> {
        match (self.units(), other.units()) {
            ([only], [_]) => Some(only),
            (units, _) => units.binary_search_by_key(&unit.name(), Unit::name).ok().map(|index| &units[index]),
        }
    }

    /// Pairs the units of this build, in order, with those of `other`, whose unmatched units come last.
    pub fn pair_units<'a>(&'a self, other: &'a Session) -> Vec<EitherOrBoth<&'a Unit>> {
        let (left, right) = (self.list_compiled_units(), other.list_compiled_units());
        let right_by_name: FxHashMap<&str, &Unit> = right.iter().map(|&unit| (unit.name(), unit)).collect();
        let find_match = |unit: &&Unit| {
            let find_renamed = || other.find_matching_unit(unit, self).filter(|_| self.units().first() == Some(unit));
            right_by_name.get(unit.name()).copied().or_else(find_renamed)
        };
        pair_by(left, right, find_match, |unit| unit.serial())
    }

    /// Includes the units that define only data, for which GCC writes empty dumps.
    fn list_compiled_units(&self) -> Vec<&Unit> {
        let data_units = self.empty_units().iter().filter(|unit| has_output(unit));
        self.units().iter().chain(data_units).sorted_by_key(|it| it.name()).collect()
    }

    /// Pairs the functions of this build, in order, with those of `other`, whose unmatched functions come last.
    pub fn pair_functions(&self, other: &Session) -> Vec<EitherOrBoth<Function>> {
        let (left, right) = rayon::join(|| self.list_functions(), || other.list_functions());
        pair_by(left, right, |function| other.find_counterpart(function, self), Function::clone)
    }

    /// Compares a function at each pass that both builds dumped, lazily and in order.
    pub fn compare_passes<'a>(left: &'a Function, right: &'a Function) -> impl Iterator<Item = PassComparison> + 'a {
        change::compare_passes(left, right)
    }

    /// Compares a function at the last pass at which either build has code for it.
    pub fn compare_final_code(left: &Function, right: &Function) -> Option<PassComparison> {
        change::compare_passes(left, right).next_back()
    }

    /// Returns `None` if neither build has code for the function at its pass.
    pub fn compare_at_pass(left: &Function, right: &Function, passes: (PassId, PassId)) -> Option<PassComparison> {
        change::compare_at_pass(left, right, passes)
    }

    /// Lists, for each unit, the common passes that precede its pass of `passes` only in that unit.
    pub fn find_reordered_passes(left: &Unit, right: &Unit, passes: (PassId, PassId)) -> [Vec<PassId>; 2] {
        change::find_reordered_passes(left, right, passes)
    }

    /// A pass that skips the function in one build is a difference only if the function never reappears. Likewise, the
    /// effect of a pass that the builds run at different points counts only if it remains once both have run it.
    pub fn find_divergence(left: &Function, right: &Function) -> Option<Divergence> {
        Session::find_divergence_in(Session::compare_passes(left, right))
    }

    pub(super) fn find_divergence_in(comparisons: impl Iterator<Item = PassComparison>) -> Option<Divergence> {
        let (mut last_equal, mut tentative) = (None, None::<PassComparison>);
        for comparison in comparisons {
            match comparison.verdict {
                ComparisonResult::Same => (last_equal, tentative) = (Some(comparison), None),
                ComparisonResult::Differs if !comparison.is_reordered => {
                    let first_difference = tentative.filter(|first| first.verdict == ComparisonResult::Differs);
                    return Some(Divergence { at: first_difference.unwrap_or(comparison), last_equal });
                }
                _ => tentative = tentative.or(Some(comparison)),
            }
        }
        tentative.map(|at| Divergence { at, last_equal })
    }

    /// Compares the assembly or object files of a unit, or only what `function` reaches in them.
    ///
    /// Omits the consequences of differences in `divergent_functions`, whose dumps are known to differ.
    #[allow(clippy::mutable_key_type, reason = "a `Function` is hashed by its immutable identity")]
    pub fn compare_outputs(
        units: EitherOrBoth<&Unit>,
        function: Option<&Function>,
        divergent_functions: &FxHashSet<Function>,
    ) -> Result<Vec<OutputDifference>, MissingOutput> {
        let units = <[_; 2]>::from(units.left_and_right());
        let (output, symbols) = compare_symbols(units, function.map(Function::key))?;
        let find_function = |label: &str| {
            iter_function_symbols(label).find_map(|key| units.iter().flatten().find_map(|unit| find_by_key(unit, key)))
        };
        let mut differences = symbols
            .into_iter()
            .map(|symbol| {
                let function = symbol.is_function.then(|| find_function(&symbol.name)).flatten();
                OutputDifference { output, function, symbol }
            })
            .collect_vec();

        // Encodings change as a side effect, so only the most specific class of difference is kept.
        let get_rank = |difference: &OutputDifference| match difference.symbol.mismatch {
            Mismatch::Property(SymbolProperty::Encoding, _) => 1 + u8::from(!difference.symbol.is_function),
            _ => 0,
        };
        let has_divergence = divergent_functions.iter().any(|function| units.contains(&Some(function.unit())));
        let best_rank = if has_divergence { Some(0) } else { differences.iter().map(get_rank).min() };
        let mut reported = FxHashSet::default();
        differences.retain(|difference| {
            let user = difference.symbol.user.as_deref().and_then(find_function);
            Some(get_rank(difference)) == best_rank
                && !difference.function.iter().chain(&user).any(|function| divergent_functions.contains(function))
                && difference.function.clone().is_none_or(|function| reported.insert(function))
        });
        Ok(differences)
    }
}

fn find_by_key(unit: &Unit, key: &str) -> Option<Function> {
    unit.find_function(key).filter(|function| function.key() == key)
}

/// The C++ front end names some functions like `(static initializers for src/a.cc)`.
fn strip_source_path(function_name: &str) -> Option<&str> {
    Some(function_name.strip_prefix("(static ")?.split_once(" for ")?.0)
}

fn pair_by<T, K: std::hash::Hash + Eq>(
    left: Vec<T>,
    right: Vec<T>,
    find_match: impl Fn(&T) -> Option<T>,
    get_key: impl Fn(&T) -> K,
) -> Vec<EitherOrBoth<T>> {
    let pair = |item: T| match find_match(&item) {
        Some(counterpart) => EitherOrBoth::Both(item, counterpart),
        None => EitherOrBoth::Left(item),
    };
    let mut pairs = left.into_iter().map(pair).collect_vec();
    let matched: FxHashSet<K> = pairs.iter().filter_map(|pair| pair.as_ref().right()).map(&get_key).collect();
    pairs.extend(right.into_iter().filter(|item| !matched.contains(&get_key(item))).map(EitherOrBoth::Right));
    pairs
}
