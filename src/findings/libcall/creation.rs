//! Finds the GIMPLE pass that created a call.

use itertools::Itertools;
use memchr::memmem;

use crate::cache::{self, ByteSize};
use crate::correlate::Links;
use crate::database::{Function, PassId};
use crate::findings::context::DetectorContext;
use crate::findings::facts::ResponsiblePass;
use crate::findings::function_uses::FunctionUse;
use crate::findings::pass_role::PassRole;
use crate::findings::transitions::find_first_late_pass;
use crate::syntax::tree::Name;
use crate::syntax::words::iter_words;
use crate::syntax::{FunctionDump, Level};
use crate::text::Location;

pub struct Creation {
    pub pass: ResponsiblePass,
    pub is_in_generic: bool,
}

/// Yields each statement that has one of `names`, with that name.
pub fn iter_mentions<'n>(dump: &FunctionDump, names: &[&'n str]) -> impl Iterator<Item = (usize, &'n str)> {
    let offsets = names.iter().map(|name| memmem::find_iter(dump.text.as_bytes(), name.as_bytes())).kmerge();
    dump.iter_code_at(offsets).filter_map(move |item_id| {
        let text = dump.get_text(item_id);
        let is_mentioned =
            |name: &&str| text.contains(name) && iter_words(text).any(|word| Name::parse(word).text == *name);
        Some((item_id, names.iter().copied().find(is_mentioned)?))
    })
}

/// `location` is that of the statement that calls `callee`. `None` if the dumps do not show that GCC created it.
pub fn find_creation(
    context: &DetectorContext,
    callee: &str,
    location: Option<Location>,
    call: &FunctionUse,
) -> Option<Creation> {
    let (unit, search) = (context.function.unit(), CallSearch { callee, location });
    let is_inliner =
        |pass: PassId| context.has_role(pass, PassRole::InlinesEarly) || Some(pass) == find_first_late_pass(unit);
    let (mut owner, mut pass) = (context.function.clone(), search.find_first_pass(context.function)?);
    if is_inliner(pass) {
        let last_early_pass = PassRole::CompactsSsa.find_first_pass(unit)?;
        let is_in_source = |function: &Function| {
            let is_outside = |at| DetectorContext::new(function, &Links::new(function)).is_outside_function(at);
            search.location.is_some() || !call.location.as_ref().is_some_and(is_outside)
        };
        let mut candidates = list_callers(context, last_early_pass, callee).into_iter();
        (owner, pass) = candidates.find_map(|function| {
            let has_call = search.has_call(&function, last_early_pass) && is_in_source(&function);
            let pass = has_call.then(|| search.find_first_pass(&function))??;
            (!is_inliner(pass)).then_some((function, pass))
        })?;
    }
    if unit.iter_pipeline_at(Level::Gimple).find(|&first| owner.is_in(first)) != Some(pass) {
        return Some(Creation { pass: context.get_responsible_pass(pass), is_in_generic: false });
    }
    let generic = owner.get_dump(Links::new(&owner).get_boundary_passes().generic?)?;
    let is_in_generic = iter_mentions(&generic, &[callee]).next().is_some();
    let pass = if is_in_generic { ResponsiblePass::FrontEnd } else { context.get_responsible_pass(pass) };
    Some(Creation { pass, is_in_generic })
}

struct CallSearch<'a> {
    callee: &'a str,
    location: Option<Location>,
}

impl CallSearch<'_> {
    fn find_first_pass(&self, function: &Function) -> Option<PassId> {
        let passes = function.unit().iter_pipeline_at(Level::Gimple).filter(|&pass| function.is_in(pass)).collect_vec();
        passes.get(passes.partition_point(|&pass| !self.has_call(function, pass))).copied()
    }

    fn has_call(&self, function: &Function, pass: PassId) -> bool {
        let Some(text) = function.read_text(pass).filter(|text| text.contains(self.callee)) else { return false };
        let dump = FunctionDump::split(Level::Gimple, text);
        iter_mentions(&dump, &[self.callee]).any(|(item_id, _)| dump.get_location(item_id) == self.location)
    }
}

/// Indices into the unit's functions.
struct CallerIndices(Vec<usize>);

impl ByteSize for CallerIndices {
    fn byte_size(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

/// The functions whose dump at `pass` contains the text `callee`.
fn list_callers(context: &DetectorContext, pass: PassId, callee: &str) -> Vec<Function> {
    let (unit, functions) = (context.function.unit(), context.function.unit().functions());
    let has_text = |function: &Function| function.read_text(pass).is_some_and(|text| text.contains(callee));
    let build = || CallerIndices(functions.iter().positions(has_text).collect());
    cache::get_or_insert_with(unit.to_cache_key(callee), build)
        .0
        .iter()
        .map(|&index| functions[index].clone())
        .collect()
}
