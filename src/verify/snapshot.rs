//! Finds the body that each function has at some point of the compilation.
//!
//! A dump file is not a snapshot of the program: a pass prints only the functions that it ran on.

use std::sync::Arc;

use crate::database::{DumpFormat, Function, PassId, Unit};
use crate::ir::Body;
use crate::syntax::function_name::extract_bare_name;
use crate::syntax::tree::StatementKind;
use crate::syntax::{FunctionDump, Level};

/// A range of passes within which any function can call any other's body, from whichever pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// GIMPLE before the IPA passes, which change signatures.
    Early,
    Late,
    Rtl,
}

/// A state of the whole program.
#[derive(Clone, Copy)]
pub struct Snapshot<'s> {
    pub pass: PassId,
    /// Gives the functions that are at another pass of the same phase.
    pub select_pass: Option<&'s (dyn Fn(&Function) -> PassId + Sync)>,
}

/// The passes of one unit that have GIMPLE or RTL.
#[derive(Clone)]
pub struct Pipeline {
    unit: Unit,
    passes: Arc<[(PassId, Phase)]>,
}

impl From<PassId> for Snapshot<'_> {
    fn from(pass: PassId) -> Self {
        Snapshot { pass, select_pass: None }
    }
}

impl Pipeline {
    pub fn new(unit: &Unit) -> Pipeline {
        let classify = |pass: PassId| match unit.pass(pass).level {
            _ if unit.pass(pass).format != DumpFormat::Code => None,
            Level::Gimple if unit.is_early_pass(pass) == Some(false) => Some((pass, Phase::Late)),
            Level::Gimple => Some((pass, Phase::Early)),
            Level::Rtl => Some((pass, Phase::Rtl)),
            Level::Generic | Level::Asm => None,
        };
        Pipeline { unit: unit.clone(), passes: unit.pass_ids().filter_map(classify).collect() }
    }

    pub fn iter_passes(&self) -> impl DoubleEndedIterator<Item = PassId> + Clone {
        self.passes.iter().map(|&(pass, _)| pass)
    }

    /// Iterates over the passes of `phase` whose position in it is known.
    pub fn iter_phase(&self, phase: Phase) -> impl DoubleEndedIterator<Item = PassId> + Clone {
        let passes = self.passes.iter().filter(move |&&(_, other)| other == phase).map(|&(pass, _)| pass);
        passes.filter(|&pass| !self.unit.pass(pass).is_unordered)
    }

    pub fn get_phase(&self, pass: PassId) -> Option<Phase> {
        self.passes.binary_search_by_key(&pass, |&(pass, _)| pass).ok().map(|index| self.passes[index].1)
    }

    /// Whether no optimization has run yet at `pass`, so that undefined behavior there is the source's.
    pub fn is_unoptimized(&self, pass: PassId) -> bool {
        let last_names = ["ssa", "cfg", "lower", "gimple"];
        last_names
            .into_iter()
            .find_map(|name| self.unit.find_pass(Level::Gimple, name))
            .is_some_and(|last| pass <= last)
    }

    /// Whether the dumps show that `pass` runs before the IPA passes.
    pub fn precedes_ipa(&self, pass: PassId) -> bool {
        self.is_unoptimized(pass) || self.unit.is_early_pass(pass) == Some(true)
    }

    /// Returns the latest body of `function` up to `pass`, in the phase of `pass`.
    pub fn find_body(&self, function: &Function, pass: PassId) -> Option<Body> {
        let earlier_passes = self.iter_phase(self.get_phase(pass)?).rev().filter(|&earlier| earlier < pass);
        std::iter::once(pass).chain(earlier_passes).find_map(|pass| get_own_body(function, pass))
    }

    /// Finds the body of a function that a pass has split from `parent`. It is printed in the section of `parent`, and
    /// callers have it from their first early pass on, because those passes run one function at a time.
    pub fn find_split_body(&self, parent: &Function, symbol: &str) -> Option<Body> {
        let passes = ["fnsplit", "eipa_sra"].into_iter().filter_map(|name| self.unit.find_pass(Level::Gimple, name));
        let find_in_section = |pass| {
            let split_log = |later: &FunctionDump| {
                Some(FunctionDump::split(Level::Gimple, later.get_log().to_owned()))
                    .filter(|dump| !dump.items.is_empty())
            };
            let mut earlier_dumps = std::iter::successors(split_log(&*parent.get_dump(pass)?), split_log);
            Some(Body::new_uncached(parent, pass, earlier_dumps.find(|dump| is_body_of(dump, symbol))?))
        };
        passes.into_iter().find_map(find_in_section)
    }
}

/// Returns `None` if `pass` printed no code for `function` itself.
pub fn get_own_body(function: &Function, pass: PassId) -> Option<Body> {
    Body::get(function, pass).filter(|body| !function.is_inherited_at(pass) && !body.dump().items.is_empty())
}

/// C++ prints the symbol of a clone with the scope and the template arguments of its origin.
pub fn extract_clone_symbol(name: &str) -> String {
    extract_bare_name(name).rsplit("::").next().unwrap_or_default().to_owned()
}

fn is_body_of(dump: &FunctionDump, symbol: &str) -> bool {
    let signature = dump.items.first().and_then(|_| dump.get_statement(0));
    matches!(signature.map(|it| &it.kind), Some(StatementKind::Signature { name, .. }) if extract_clone_symbol(&name.text) == symbol)
}
