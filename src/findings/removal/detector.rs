//! Selects the search for each pass, and keeps the removals that say something about the function's source.

use itertools::Itertools;

use super::branch::TestTracker;
use super::deleted::DeletedStatement;
use super::{dead_code, front_end};
use crate::database::{PassId, Unit};
use crate::findings::context::DetectorContext;
use crate::findings::facts::{Assumption, Construct, Removal, RemovalCause, Survival};
use crate::findings::finding::{Finding, FindingDetail};
use crate::findings::pass_role::PassRole;
use crate::findings::statements::has_locations;
use crate::findings::transitions::{GimpleTransition, TransitionDetector, find_first_late_pass, has_every_gimple_pass};
use crate::text::Location;

struct RemovalSearch<'a> {
    context: &'a DetectorContext<'a>,
    allowed: Vec<Assumption>,
    /// `None` before SSA form.
    tests: Option<TestTracker>,
    has_inlined_code: bool,
    has_replaced_code: bool,
    first_late_pass: Option<PassId>,
    /// Code that is dead after a removal under an assumption may be dead only under that assumption.
    has_removal_with_assumption: bool,
    /// The locations of such removals by the front end, which precede every dump.
    front_end_removals: Vec<Option<Location>>,
    findings: Vec<Finding>,
}

pub fn start_search<'a>(context: &'a DetectorContext<'a>) -> Box<dyn TransitionDetector + 'a> {
    let allowed = list_allowed_assumptions(context.function.unit());
    let findings = front_end::find_folded_tests(context, &allowed);
    let assuming = findings
        .iter()
        .filter(|it| matches!(&it.detail, FindingDetail::Removed(it) if may_assume_defined_behavior(it)));
    let front_end_removals = assuming.map(|finding| finding.location.clone()).collect_vec();
    Box::new(RemovalSearch {
        context,
        allowed,
        tests: None,
        has_inlined_code: false,
        has_replaced_code: false,
        first_late_pass: find_first_late_pass(context.function.unit()),
        has_removal_with_assumption: !front_end_removals.is_empty(),
        front_end_removals,
        findings,
    })
}

impl TransitionDetector for RemovalSearch<'_> {
    fn visit(&mut self, transition: &GimpleTransition) {
        let (context, first_late_pass) = (self.context, self.first_late_pass);
        if !has_every_gimple_pass(context.function.unit()) {
            return;
        }
        let is_late = |pass| first_late_pass.is_some_and(|first| pass >= first);
        // A clone's first dump follows the interprocedural passes.
        if self.tests.is_none() && is_late(transition.before.pass()) {
            (self.tests, self.has_inlined_code) = (Some(TestTracker::new(&transition.before)), true);
        }
        let follows_ipa = is_late(transition.after.pass())
            && !is_late(transition.before.pass())
            && transition.has_role(PassRole::FixesCfg);
        if follows_ipa {
            self.report(transition, dead_code::find_unread_stores(context, transition));
        }
        if transition.renumbers_names() || transition.has_role(PassRole::InlinesEarly) || follows_ipa {
            self.has_inlined_code |= !transition.renumbers_names();
            self.tests = Some(TestTracker::new(&transition.after));
            return;
        }
        let Some(tests) = &mut self.tests else { return };
        let mut deleted = tests.visit(context, transition, &self.allowed);
        if transition.has_role(PassRole::DeletesDeadCode) {
            let statements = dead_code::find_dead_statements(context, transition, self.has_replaced_code);
            deleted.extend(statements);
            if !self.has_replaced_code {
                deleted.extend(dead_code::find_dead_loops(context, transition));
            }
        }
        self.has_replaced_code |= transition.has_role(PassRole::ReplacesCode) && transition.has_changed_statements();
        self.report(transition, deleted);
    }

    fn finish(self: Box<Self>) -> Vec<Finding> {
        // A compound condition is several tests, and a test in an unrolled or inlined copy occurs several times.
        let identify = |finding: &Finding| {
            let FindingDetail::Removed(removal) = &finding.detail else { return None };
            let line = finding.location.as_ref().map(|location| (location.file, location.line));
            let subject = (removal.construct != Construct::Branch || line.is_none()).then(|| removal.subject.clone());
            Some((line, removal.construct, removal.assumes, subject))
        };
        self.findings.into_iter().unique_by(identify).collect()
    }
}

impl RemovalSearch<'_> {
    /// Whether the statement `item_id` was dead before any removal that relied on an assumption.
    fn is_independent(
        &self,
        transition: &GimpleTransition,
        item_id: usize,
        removal: &Removal,
        location: Option<&Location>,
    ) -> bool {
        // The code that the front end dropped may have used the results of the lines above it.
        let precedes =
            |test: &Option<Location>| test.as_ref().zip(location).is_some_and(|(test, it)| test.line < it.line);
        let statement = transition.before.to_item_ref(item_id);
        self.front_end_removals.iter().all(precedes)
            && dead_code::is_dead_as_written(self.context, statement, removal.construct)
    }

    fn report(&mut self, transition: &GimpleTransition, deleted: Vec<DeletedStatement>) {
        self.has_removal_with_assumption |= deleted.iter().any(|it| may_assume_defined_behavior(&it.removal));
        for DeletedStatement { item_id, location, mut removal } in deleted {
            if self.has_removal_with_assumption
                && removal.construct != Construct::Branch
                && !self.is_independent(transition, item_id, &removal, location.as_ref())
            {
                removal.assumes.take_if(|assumption| *assumption == Assumption::Nothing);
            }
            removal.is_inlined =
                self.has_inlined_code && location.as_ref().is_none_or(|it| self.context.is_outside_function(it));
            // Inlining and cloning specialize code, which is their purpose. Only what is dangerous is reported there.
            let is_specialized = removal.is_inlined || self.context.function.parent().is_some();
            let is_erasure = removal.construct == Construct::Call && removal.cause != RemovalCause::Unused;
            let is_notable = removal.assumes_defined_behavior() || is_erasure;
            // The front end adds tests of its own flags, as for the cleanups of C++.
            let has_name = removal.subject.contains(char::is_alphabetic) && !removal.subject.starts_with("D.");
            let is_generated = (location.is_none() && has_locations(&transition.before))
                || (removal.construct == Construct::Branch && !has_name);
            if (is_specialized && !is_notable) || is_generated {
                continue;
            }
            removal.is_inlined &= location.is_some();
            let pass = self.context.get_responsible_pass(transition.after.pass());
            let (is_recorded, survival) = (removal.construct != Construct::Branch, Survival::Removed(pass.clone()));
            let finding =
                Finding::new(FindingDetail::Removed(removal), location, pass, [transition.before.to_item_ref(item_id)]);
            self.findings.push(Finding { is_recorded, survival, ..finding });
        }
    }
}

fn may_assume_defined_behavior(removal: &Removal) -> bool {
    removal.assumes_defined_behavior() || (removal.construct == Construct::Branch && removal.assumes.is_none())
}

/// Lists the assumptions that the recorded flags do not disable, the most specific first.
fn list_allowed_assumptions(unit: &Unit) -> Vec<Assumption> {
    // Each has the flags that disable it, and those that enable it again.
    const FLAGS: [(Assumption, &[&str], &[&str]); 4] = [
        (Assumption::Null, &["-fno-delete-null-pointer-checks"], &["-fdelete-null-pointer-checks"]),
        (Assumption::Bounds, &["-fno-aggressive-loop-optimizations"], &["-faggressive-loop-optimizations"]),
        (Assumption::Overflow, &["-fwrapv", "-fno-strict-overflow"], &["-fno-wrapv", "-fstrict-overflow"]),
        (Assumption::Aliasing, &["-fno-strict-aliasing"], &["-fstrict-aliasing"]),
    ];
    let flags = unit.manifest().map_or(&[][..], |manifest| &manifest.flags);
    let is_allowed = |(_, disabling, enabling): &&(_, &[&str], &[&str])| {
        let find_last = |names: &[&str]| flags.iter().rposition(|flag| names.contains(&flag.as_str()));
        find_last(disabling) <= find_last(enabling)
    };
    FLAGS.iter().filter(is_allowed).map(|row| row.0).collect()
}
