//! What each command reads, so that a source is compiled for only those dumps.

use std::collections::BTreeMap;

use super::facade::Session;
use crate::correlate::change::find_previous_dump;
use crate::database::{Function, Unit};
use crate::driver::{DumpProfile, DumpRequest, PassFamily};
use crate::findings::{Kind, has_omitted_input, list_requested_dumps};
use crate::syntax::Level;

/// The dumps from which a unit's functions and their clones are listed.
const INDEX_REQUESTS: [DumpRequest; 3] =
    [DumpRequest::gimple("cfg"), DumpRequest::gimple("release_ssa"), DumpRequest::gimple("optimized")];

/// The purpose of a compilation. Its answer equals that from a compilation with every dump.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The list of functions, and their assembly.
    Functions,
    /// The code after one pass, of one function or of all. The names are as the user typed them.
    Pass {
        function: Option<String>,
        pass: String,
    },
    /// What one pass changed in a function.
    PassDiff {
        function: String,
        pass: String,
    },
    /// The viewer's panes: GENERIC, the last GIMPLE, the first RTL and `passes`. It leaves out findings and timelines.
    Panes {
        function: Option<String>,
        passes: Vec<PanePass>,
    },
    /// The code after every pass.
    AllPasses,
    Findings(Vec<Kind>),
    /// The same findings, from smaller dumps in which the line numbers and insn UIDs differ.
    BriefFindings(Vec<Kind>),
    /// The size of each function, and which findings of these kinds it has.
    Sizes(Vec<Kind>),
    /// Every pass, with the types of its values.
    Analysis,
    /// Running the code, which also needs the initial values of its variables.
    Execution,
    /// Everything that `compile` writes.
    Complete,
}

/// A pass that a pane shows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PanePass {
    /// As `--pass` takes it.
    pub name: String,
    pub is_diff: bool,
}

impl Query {
    /// The dumps of the first compilation.
    pub fn select_dumps(&self) -> DumpProfile {
        use DumpRequest::*;
        let request_pass = |name: &str, request: fn(PassFamily, _) -> DumpRequest| -> Vec<DumpRequest> {
            let name = name.rsplit([':', '.']).next().unwrap_or(name);
            let side_dumps = [("original-raw", RawGeneric), ("earlydebug", DebugTree)];
            let side_dump = side_dumps.into_iter().find(|(other, _)| *other == name).map(|(_, request)| request);
            let passes = [PassFamily::Tree, PassFamily::Ipa, PassFamily::Rtl].map(|it| request(it, name.into()));
            // A later RTL dump may omit edges that the first one has.
            passes.into_iter().chain(side_dump).chain([DumpRequest::rtl("expand")]).collect()
        };
        let request_all_except = |excluded: &[DumpRequest]| {
            DumpProfile::COMPLETE.iter().filter(|it| !excluded.contains(it)).cloned().collect()
        };
        let requests: Vec<DumpRequest> = match self {
            Query::Functions => Vec::new(),
            Query::Panes { passes, .. } => {
                let request = |it: &PanePass| request_pass(&it.name, if it.is_diff { Transition } else { Pass });
                // Each dump delays the first frame, so `release_ssa` and the log of `expand` wait.
                let defaults = ["gimple", "cfg", "optimized"].map(DumpRequest::gimple).into_iter();
                return defaults
                    .chain([DumpRequest::rtl("expand"), Metadata])
                    .chain(passes.iter().flat_map(request))
                    .collect();
            }
            Query::Pass { pass, .. } => request_pass(pass, Pass),
            Query::PassDiff { pass, .. } => request_pass(pass, Transition),
            Query::AllPasses => request_all_except(&[RawGeneric, DebugTree, InitialValues, Sizes]),
            Query::Findings(kinds) | Query::BriefFindings(kinds) => {
                kinds.iter().flat_map(|&kind| list_requested_dumps(kind)).collect()
            }
            Query::Sizes(kinds) if kinds.is_empty() => {
                return [DumpRequest::gimple("optimized"), Sizes].into_iter().collect();
            }
            Query::Sizes(kinds) => kinds.iter().flat_map(|&kind| list_requested_dumps(kind)).chain([Sizes]).collect(),
            Query::Analysis => request_all_except(&[InitialValues, Sizes]),
            Query::Execution => request_all_except(&[Sizes]),
            Query::Complete => request_all_except(&[]),
        };
        // These print no text of a dump.
        let omits_metadata = matches!(self, Query::Functions | Query::BriefFindings(_) | Query::Sizes(_));
        let metadata = [Metadata, ExpansionLog].into_iter().filter(|_| !omits_metadata);
        INDEX_REQUESTS.into_iter().chain(requests).chain(metadata).collect()
    }

    /// The dumps of a second compilation, if `session`, which has those of [`Self::select_dumps`], shows that the answer
    /// depends on others.
    pub fn select_additional_dumps(&self, session: &Session) -> Option<DumpProfile> {
        if !session.has_omitted_passes() {
            return None;
        }
        let is_answered = match self {
            Query::Pass { function, pass } => has_pass(session, function.as_deref(), pass, false),
            Query::PassDiff { function, pass } => has_pass(session, Some(function), pass, true),
            Query::Panes { function, passes } => {
                let is_answered = function.as_ref().is_none_or(|name| session.find_function(name).is_ok())
                    && passes.iter().all(|pass| has_pass(session, function.as_deref(), &pass.name, pass.is_diff));
                return (!is_answered).then(|| Query::Complete.select_dumps());
            }
            Query::Findings(kinds) | Query::BriefFindings(kinds) => {
                let mut profile = self.select_dumps();
                profile.extend([DumpRequest::Family(PassFamily::Tree)]);
                let is_incomplete = |function: &Function| has_omitted_input(function, kinds);
                return session.list_functions().iter().any(is_incomplete).then_some(profile);
            }
            _ => true,
        };
        // The message about a pass that lacks the function lists the similar and the neighboring passes.
        (!is_answered).then(|| Query::Analysis.select_dumps())
    }
}

/// Whether `session` has the dump of `pass` and, if `is_diff`, that of its predecessor. No dump helps an unknown function.
fn has_pass(session: &Session, function: Option<&str>, pass: &str, is_diff: bool) -> bool {
    let Some(name) = function else { return session.units().iter().any(|unit| session.find_pass(unit, pass).is_ok()) };
    let Ok(function) = session.find_function(name) else { return true };
    let unit = function.unit();
    let has_predecessor =
        |pass| find_previous_dump(&function, pass).is_some_and(|(previous, _)| !unit.omits_between(previous, pass));
    session.find_pass(unit, pass).is_ok_and(|pass| function.is_in(pass) && (!is_diff || has_predecessor(pass)))
}

impl Session {
    /// Whether some unit was compiled for a selection of the passes. It opens every unit.
    pub fn has_omitted_passes(&self) -> bool {
        self.units().iter().any(Unit::has_omitted_passes)
    }

    /// Whether `other`, a second compilation of the same sources, has the same assembly for every function. The rest of
    /// the file may hold the time, or a random seed.
    pub fn has_same_code(&self, other: &Session) -> bool {
        let list_code = |unit: &Unit| {
            let assembly = unit.iter_pipeline_at(Level::Asm).next();
            let read_code = |function: &Function| Some((function.key().to_owned(), function.read_text(assembly?)?));
            unit.functions().iter().filter_map(read_code).collect::<BTreeMap<_, _>>()
        };
        self.units().iter().map(list_code).eq(other.units().iter().map(list_code))
    }
}
