//! The dumps that each kind of finding needs.

use super::detectors::detect_findings;
use super::facts::ResponsiblePass;
use super::finding::Kind;
use super::transitions::{follows_omitted_pass, has_every_gimple_pass};
use crate::correlate::Links;
use crate::database::{Function, PassId, Unit};
use crate::driver::{DumpRequest, PassFamily};
use crate::syntax::Level;

/// A set of dumps. It displays as the option that writes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum DumpRequirement {
    #[strum(to_string = "-fdump-tree-all")]
    AllGimple,
    #[strum(to_string = "-fdump-tree-{0}")]
    Gimple(&'static str),
    #[strum(to_string = "-fdump-rtl-{0}")]
    Rtl(&'static str),
}

/// Lists the dumps without which findings of `kind` are missed. Other dumps add detail, such as the responsible pass.
pub fn list_required_dumps(kind: Kind) -> &'static [DumpRequirement] {
    use DumpRequirement::*;
    match kind {
        Kind::Conversion | Kind::Division | Kind::Multiply | Kind::Split => &[Gimple("optimized"), Rtl("expand")],
        Kind::Libcall => &[Gimple("gimple"), Gimple("optimized"), Rtl("expand")],
        Kind::Inline => &[AllGimple, Rtl("expand")],
        Kind::Fold | Kind::Removed | Kind::Trap | Kind::Loop => &[AllGimple],
        Kind::Spill => &[Rtl("reload")],
    }
}

/// Lists the dumps that the detector of `kind` reads, besides those that list the functions.
pub fn list_requested_dumps(kind: Kind) -> Vec<DumpRequest> {
    use DumpRequest::*;
    use PassFamily::*;
    let (gimple, transition, rtl) = (DumpRequest::gimple, DumpRequest::gimple_transition, DumpRequest::rtl);
    let mut requests = match kind {
        Kind::Conversion | Kind::Division | Kind::Multiply | Kind::Split | Kind::Fold | Kind::Removed => {
            vec![Family(Tree), Family(Rtl), RawGeneric, DebugTree, Metadata]
        }
        // These passes create most calls. `has_omitted_input` detects a call that another pass created.
        Kind::Libcall => {
            vec![transition("lower"), transition("einline"), IpaTransition, transition("ldist"), rtl("dfinish")]
        }
        // The detector takes the presence of `omplower` without `ccp1` to mean that nothing was optimized.
        Kind::Inline => vec![gimple("omplower"), transition("einline"), gimple("ccp1"), Family(Ipa), IpaTransition],
        Kind::Loop => {
            let transitions = ["tailr", "cunrolli", "sccp", "vect", "cunroll"].map(transition);
            transitions
                .into_iter()
                .chain([gimple("ssa"), gimple("unrolljam"), rtl("loop2_unroll"), DebugStatements])
                .collect()
        }
        Kind::Trap => vec![transition("isolate-paths")],
        Kind::Spill => vec![rtl("ira"), rtl("reload"), rtl("pro_and_epilogue")],
    };
    // Every detector locates its findings through these.
    requests.extend([gimple("gimple"), rtl("expand")]);
    requests
}

/// Whether a finding of `kinds` in `function` may depend on a GIMPLE dump that [`list_requested_dumps`] did not select.
pub fn has_omitted_input(function: &Function, kinds: &[Kind]) -> bool {
    let unit = function.unit();
    // An attribute can disable a pass's predecessor for one function.
    let requests: Vec<DumpRequest> = kinds.iter().flat_map(|&kind| list_requested_dumps(kind)).collect();
    let is_compared = |pass: PassId| {
        let mut transitions = requests.iter().filter(|request| matches!(request, DumpRequest::Transition(..)));
        transitions.any(|request| request.names_pass(PassFamily::Tree, &unit.pass(pass).name))
    };
    let has_call_from_omitted_pass = || {
        let libcalls = detect_findings(function, Links::new(function).into(), &[Kind::Libcall]);
        libcalls.iter().any(|libcall| match libcall.pass {
            ResponsiblePass::Pass { id, .. } => {
                unit.pass(id).level == Level::Gimple && follows_omitted_pass(function, id)
            }
            ResponsiblePass::FrontEnd | ResponsiblePass::Unknown => false,
        })
    };
    unit.iter_pipeline_at(Level::Gimple)
        .any(|pass| is_compared(pass) && function.is_in(pass) && follows_omitted_pass(function, pass))
        || kinds.contains(&Kind::Libcall) && has_call_from_omitted_pass()
}

impl DumpRequirement {
    pub fn is_met_by(self, unit: &Unit) -> bool {
        match self {
            DumpRequirement::AllGimple => has_every_gimple_pass(unit),
            DumpRequirement::Gimple(name) => unit.find_pass(Level::Gimple, name).is_some(),
            DumpRequirement::Rtl(name) => unit.find_pass(Level::Rtl, name).is_some(),
        }
    }
}
