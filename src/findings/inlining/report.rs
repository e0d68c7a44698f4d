//! The decisions in the IPA dump `inline`, indexed by the function that they belong to.

use std::sync::Arc;

use compact_str::CompactString;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cache::{self, ByteSize};
use crate::database::{DumpFamily, Function, PassId, Unit};
use crate::findings::pass_role::INLINER_NAME;
use crate::syntax::function_name::extract_bare_name;
use crate::syntax::inliner_log::{CallGraphNode, InlinerLine};
use crate::text::Location;

#[derive(Default)]
pub struct InlinerReport {
    /// By the key of the caller.
    inlined_calls: FxHashMap<CompactString, Vec<InlinedCall>>,
    /// The last reason that was logged for a call, by the key of the function that has it and by its callee.
    failures: FxHashMap<(CompactString, CompactString), Vec<Failure>>,
    /// Without the `optimized` modifier, the dump lists only some of the inlined calls.
    pub lists_inlined_calls: bool,
}

/// The position of a call that was not inlined, and the reason.
type Failure = (Option<Location>, CompactString);

pub struct InlinedCall {
    pub callee: CompactString,
    pub location: Option<Location>,
}

/// The lines of the dump, before the numbers of their nodes are resolved. The symbol table comes last.
#[derive(Default)]
struct ReportBuilder {
    /// The caller's number and name, with the call.
    inlined_calls: Vec<(u32, CompactString, InlinedCall)>,
    /// The caller's number, the callee, the location and the reason.
    failures: Vec<(u32, CompactString, Option<Location>, CompactString)>,
    /// The locations of `failures`, by the caller's number and the callee.
    declined_calls: FxHashMap<(u32, CompactString), Vec<Location>>,
    current_summary: u32,
    last_callee: CompactString,
    lists_inlined_calls: bool,
    symbols: FxHashMap<u32, CompactString>,
    /// For each inlined copy, the node whose body contains it.
    roots: FxHashMap<u32, u32>,
}

impl InlinerReport {
    /// `None` if the unit has no such dump, or one without messages.
    pub fn get(unit: &Unit) -> Option<Arc<InlinerReport>> {
        let is_report =
            |&pass: &PassId| unit.pass(pass).family == DumpFamily::Ipa && unit.pass(pass).name == INLINER_NAME;
        let pass = unit.pass_ids().find(is_report)?;
        let report = cache::get_or_insert_with(unit.to_cache_key(pass), || {
            let mut builder = ReportBuilder::default();
            unit.for_each_line(pass, |line| {
                InlinerLine::parse(line).into_iter().for_each(|line| builder.add_line(line))
            });
            builder.build(unit)
        });
        Some(report)
    }

    pub fn get_inlined_calls(&self, caller: &Function) -> &[InlinedCall] {
        self.inlined_calls.get(caller.key()).map_or(&[], Vec::as_slice)
    }

    /// Prefers the last message about the call at `location` to the last summary, which has no locations.
    pub fn find_failure(&self, caller: &Function, callee: &str, location: &Option<Location>) -> Option<CompactString> {
        let reasons = self.failures.get(&(caller.key().into(), to_source_name(callee)))?;
        let find_at = |expected: &Option<Location>| reasons.iter().rfind(|(location, _)| location == expected);
        Some(find_at(location).or_else(|| find_at(&None))?.1.clone())
    }
}

impl ReportBuilder {
    fn add_line(&mut self, line: InlinerLine) {
        match line {
            InlinerLine::Decision { location, caller, callee, failure: None } => {
                let call = InlinedCall { callee: callee.name.into(), location };
                self.inlined_calls.push((caller.number, caller.name.into(), call));
                self.lists_inlined_calls = true;
            }
            InlinerLine::LastCallee(callee) => self.last_callee = callee.name.into(),
            InlinerLine::LastCaller(caller) => self.add_last_calls(caller),
            InlinerLine::Decision { location, caller, callee, failure: Some(reason) } => {
                self.add_failure(caller.number, callee, location, reason);
            }
            InlinerLine::Summary(node) => self.current_summary = node.number,
            InlinerLine::RemainingCall(callee, reason) => self.add_failure(self.current_summary, callee, None, reason),
            InlinerLine::Symbol(node) => _ = self.symbols.insert(node.number, node.name.into()),
            InlinerLine::InlineCopy { copy, root } => _ = self.roots.insert(copy.number, root.number),
        }
    }

    /// These lines have no location, but the inliner has usually declined the same calls before.
    fn add_last_calls(&mut self, caller: CallGraphNode) {
        let declined = self.declined_calls.get(&(caller.number, to_source_name(&self.last_callee)));
        let locations = declined.into_iter().flatten().cloned().unique().map(Some).pad_using(1, |_| None);
        self.inlined_calls.extend(locations.map(|location| {
            (caller.number, caller.name.into(), InlinedCall { callee: self.last_callee.clone(), location })
        }));
    }

    fn add_failure(&mut self, caller: u32, callee: CallGraphNode, location: Option<Location>, reason: &str) {
        if reason != "function body not available" {
            let callee = to_source_name(callee.name);
            self.declined_calls.entry((caller, callee.clone())).or_default().extend(location.clone());
            self.failures.push((caller, callee, location, reason.into()));
        }
    }

    fn build(self, unit: &Unit) -> InlinerReport {
        let ReportBuilder { inlined_calls, failures, symbols, roots, lists_inlined_calls, .. } = self;
        let find_root_symbol = |number: u32| symbols.get(roots.get(&number).unwrap_or(&number));
        let outlined = symbols.iter().filter(|(number, _)| !roots.contains_key(number));
        let outlined: FxHashSet<&CompactString> = outlined.map(|(_, symbol)| symbol).collect();
        let mut report = InlinerReport { lists_inlined_calls, ..InlinerReport::default() };
        for (number, name, call) in inlined_calls {
            // A decision in an inlined copy does not hold for the function's own body, if it still has one.
            let own_symbol = symbols
                .get(&number)
                .filter(|symbol| !outlined.contains(symbol) && unit.find_function(symbol).is_some());
            let find_by_name =
                || Some(unit.find_function(&name).or_else(|| unit.find_function(&to_source_name(&name)))?.key().into());
            let key = own_symbol.or_else(|| find_root_symbol(number)).cloned().or_else(find_by_name);
            key.into_iter().zip([call]).for_each(|(key, call)| report.inlined_calls.entry(key).or_default().push(call));
        }
        for (number, callee, location, reason) in failures {
            if let Some(symbol) = find_root_symbol(number) {
                report.failures.entry((symbol.clone(), callee)).or_default().push((location, reason));
            }
        }
        report
    }
}

impl ByteSize for InlinerReport {
    fn byte_size(&self) -> usize {
        128 * (self.inlined_calls.values().map(Vec::len).sum::<usize>()
            + self.failures.values().map(Vec::len).sum::<usize>())
    }
}

/// Removes the types of a C++ name, and the suffixes of a clone.
pub fn to_source_name(name: &str) -> CompactString {
    extract_bare_name(name).split('.').next().unwrap_or_default().into()
}
