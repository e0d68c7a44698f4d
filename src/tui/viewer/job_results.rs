//! Applies the output of each job, including a switch to another function or build.

use std::sync::Arc;

use super::state::Viewer;
use crate::session::Session;
use crate::session::document::JumpTarget;
use crate::session::overview::InitialView;
use crate::tui::components::overlay::Overlay;
use crate::tui::components::picker::PickerKind;
use crate::tui::jobs::{AnalysisOutput, BuildRelation, JobKind, JobOutput, JobResult, OpenTarget, ReloadOutput};
use crate::tui::page::{CursorSnapshot, PaneId};
use crate::tui::workspace::Workspace;

const MISMATCH_MESSAGE: &str = "the source changed, or compiling it is not reproducible: this is the later code";

impl Viewer {
    pub fn handle_job_result(&mut self, result: JobResult) {
        if let Some(output) = self.scheduler.complete(result) {
            self.apply_output(output);
            self.refresh();
        }
    }

    fn apply_output(&mut self, output: JobOutput) {
        let is_listing = |kind| self.picker.as_ref().is_some_and(|picker| picker.kind() == kind);
        let changes_picker_items = match &output {
            JobOutput::Sizes(_) => is_listing(PickerKind::Functions),
            JobOutput::Summaries(_) => is_listing(PickerKind::Findings),
            JobOutput::Analysis(output) => !matches!(output, AnalysisOutput::Trace(_)),
            output => matches!(output, JobOutput::Functions(_) | JobOutput::Function(..) | JobOutput::Reload(_)),
        };
        match output {
            JobOutput::None => {}
            JobOutput::Error(message) => self.status_line.set_message(Some(message)),
            JobOutput::DumpsChanged => self.mark_outdated(),
            JobOutput::Reload(output) => self.apply_reload(output),
            JobOutput::Function(view, target) => {
                self.open_function(view, target);
                if matches!(target, OpenTarget::Verdict) {
                    self.reveal_verdict();
                }
            }
            JobOutput::Functions(functions) => self.catalog.set_functions(functions),
            JobOutput::Sizes(sizes) => self.catalog.set_sizes(sizes),
            JobOutput::Summaries(summaries) => self.catalog.add_summaries(summaries),
            JobOutput::Overlay(document, row) => self.overlay = Some(Overlay::new(document, row, &mut self.scheduler)),
            JobOutput::GraphDiff(pass) => self.workspace.iter_mut().for_each(|it| it.show_graph_diff(pass)),
            JobOutput::Jump(origin, target) => self.apply_jump(&origin, target),
            JobOutput::Pane(id, output) => match (id, &mut self.overlay, &mut self.workspace) {
                (PaneId::Overlay, Some(overlay), _) => overlay.pane_mut().apply_output(output, &mut self.scheduler),
                (PaneId::Overlay, None, _) | (.., None) => {}
                (.., Some(workspace)) => workspace.apply_pane_output(id, output, &mut self.scheduler),
            },
            JobOutput::Marks(marks) => self.workspace.as_mut().map_or((), |workspace| workspace.apply_marks(marks)),
            JobOutput::Analysis(output) => {
                let is_verdict = matches!(output, AnalysisOutput::Verification(_));
                if let Some(workspace) = &mut self.workspace {
                    workspace.apply_analysis(output);
                }
                if is_verdict {
                    self.reveal_verdict();
                }
            }
        }
        if changes_picker_items {
            self.refill_picker();
        }
    }

    fn reveal_verdict(&mut self) {
        if let Some(workspace) = &mut self.workspace
            && let Some(function) = workspace.reveal_verdict()
        {
            self.build.request_function(
                workspace.session().clone(),
                function,
                OpenTarget::Verdict,
                &mut self.scheduler,
            );
        }
    }

    fn apply_jump(&mut self, origin: &CursorSnapshot, target: JumpTarget) {
        let has_jumped = match origin.pane {
            PaneId::Overlay => (self.overlay.as_mut().map(Overlay::pane_mut))
                .filter(|pane| Arc::ptr_eq(pane.document(), &origin.document))
                .map(|pane| pane.jump_to(target.row, target.rendered))
                .is_some(),
            _ => self.workspace.as_mut().is_some_and(|workspace| workspace.apply_jump(origin, &target)),
        };
        if has_jumped {
            self.status_line.set_message(target.message);
        }
    }

    /// Cancels the jobs for the previous function or build, and returns the current session.
    fn prepare_switch(&mut self) -> Option<Session> {
        let is_independent = |kind: JobKind| {
            matches!(kind, JobKind::Reload | JobKind::Completion | JobKind::Cleanup)
                || kind.depends_on_page(PaneId::Overlay)
        };
        self.scheduler.cancel_matching(|kind| !is_independent(kind));
        self.build.session().cloned()
    }

    fn open_function(&mut self, view: InitialView, target: OpenTarget) {
        let Some(session) = self.prepare_switch() else { return };
        self.build.set_open_function(Some(view.function.clone()));
        if let Some(workspace) = &mut self.workspace {
            return workspace.open_function(session, view, target);
        }
        let pass = self.build.find_requested_pass(&view.function);
        let workspace = self.workspace.insert(Workspace::new(session, self.build.baseline().cloned(), view));
        pass.into_iter().for_each(|pass| workspace.go_to_pass(pass));
    }

    fn apply_reload(&mut self, output: ReloadOutput) {
        if output.is_previous_outdated {
            self.mark_outdated();
        }
        // The user went to another pass while the compiler ran.
        if let (Some(view), Some(workspace), None) = (&output.view, &self.workspace, &output.loaded.error)
            && view.function.unit().has_omitted_passes()
            && !workspace.panes().has_passes_in(view.function.unit())
        {
            return drop(self.request_reload());
        }
        let relation = output.relation;
        let replacement = self.build.apply_reload(output, self.workspace.is_some(), &mut self.effects);
        let is_replaced = replacement.is_some();
        if let Some((view, previous_session)) = replacement {
            self.discard_build(previous_session);
            self.switch_build(view, relation);
            self.build.request_completion(&mut self.scheduler);
        }
        if relation == BuildRelation::Mismatch && is_replaced {
            self.status_line.set_message(Some(MISMATCH_MESSAGE.into()));
        }
        if relation != BuildRelation::Completion {
            self.update_error_overlay();
        }
    }

    fn switch_build(&mut self, view: InitialView, relation: BuildRelation) {
        match self.get_function().cloned() {
            Some(previous) if previous.key() == view.function.key() => {
                self.build.set_open_function(Some(view.function.clone()));
                match (self.prepare_switch().zip(self.workspace.as_mut()), relation) {
                    (Some((session, workspace)), BuildRelation::Completion) => workspace.complete_build(session, view),
                    (Some((session, workspace)), _) => workspace.switch_build(session, view),
                    (None, _) => {}
                }
                if let Some(workspace) = self.workspace.as_mut().filter(|_| self.build.is_watching()) {
                    workspace.check_saved_function();
                }
            }
            previous => {
                if let Some(previous) = previous.filter(|previous| self.build.record_function_change(previous)) {
                    self.status_line.set_message(Some(format!("{} is not in the new build", previous.name())));
                }
                self.open_function(view, OpenTarget::Default);
            }
        }
    }
}
