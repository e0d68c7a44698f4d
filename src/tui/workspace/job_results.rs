//! Applies the output of jobs to the components of the open function.

use std::sync::Arc;

use super::findings_panel::PendingFinding;
use super::focus::FocusTarget;
use super::state::Workspace;
use crate::session::document::{Document, JumpTarget};
use crate::session::overview::is_header_finding;
use crate::session::selection::{FindingMarks, Selection};
use crate::tui::actions::Direction;
use crate::tui::jobs::{AnalysisOutput, PaneOutput, Scheduler};
use crate::tui::page::{CursorSnapshot, PaneId};

impl Workspace {
    pub fn apply_pane_output(&mut self, id: PaneId, output: PaneOutput, scheduler: &mut Scheduler) {
        let has_links = matches!(output, PaneOutput::Links(_));
        self.panes[id].apply_output(output, scheduler);
        if has_links && self.selection.scrolls_panes() {
            self.panes[id].reveal_linked_rows();
        }
        self.selection.resolve_deferred(self.panes.get_active());
    }

    pub fn apply_marks(&mut self, marks: Vec<((PaneId, Arc<Document>), FindingMarks)>) {
        marks.into_iter().for_each(|((id, document), marks)| self.panes[id].set_marks(&document, marks));
        self.selection.resolve_deferred(self.panes.get_active());
    }

    /// Returns whether the jump was made. It is dropped if its pane has loaded another document since it started.
    pub fn apply_jump(&mut self, origin: &CursorSnapshot, target: &JumpTarget) -> bool {
        let is_valid = Arc::ptr_eq(self.panes[origin.pane].document(), &origin.document);
        if is_valid {
            self.selection.push_origin(self.panes.get_active());
            self.panes.focus_mut().set_target(FocusTarget::Pane(origin.pane));
            self.panes[origin.pane].jump_to(target.row, target.rendered);
            self.select_cursor(origin.pane, target.original);
        }
        is_valid
    }

    pub fn apply_analysis(&mut self, output: AnalysisOutput) {
        match output {
            AnalysisOutput::Findings(findings, by_pass) => {
                let (pending, index) = self.findings_panel.load_findings(findings, by_pass);
                self.select_pending_finding(pending, index);
            }
            AnalysisOutput::BaselineFindings(findings) => self.findings_panel.load_baseline_findings(findings),
            AnalysisOutput::Trace(trace) => {
                self.stepper.set_trace(trace);
                self.select_step();
            }
            AnalysisOutput::Verification(result) => self.verifier.set_result(result),
            AnalysisOutput::FunctionTrace(trace) => {
                self.verifier.set_trace(trace);
                self.move_function_step(Direction::Forward, 0);
            }
            AnalysisOutput::Timeline(timeline, notice) => self.timeline_bar.set_timeline(timeline, notice),
            AnalysisOutput::Warnings(warnings) => self.warnings = warnings,
            AnalysisOutput::Comparison(comparison) => {
                self.panes.start_comparison(&comparison);
                self.timeline_bar.set_comparison(comparison);
            }
        }
    }

    fn select_pending_finding(&mut self, pending: PendingFinding, index: Option<usize>) {
        let is_in_header = index.is_some_and(|index| is_header_finding(&self.findings().as_slice()[index]));
        match (pending, index) {
            (PendingFinding::Default, index)
                if index.is_none() || is_in_header || self.panes.focus().is_comparing() =>
            {
                index.into_iter().for_each(|index| self.set_current_finding(index));
                self.selection.select_cursor_row(self.panes.get_active());
            }
            (_, None) => self.stepper.close(),
            (PendingFinding::Default, Some(index)) if self.panes.is_pinned() => self.select_finding(index),
            (PendingFinding::Default | PendingFinding::Index(_), Some(index)) => self.go_to_finding(index),
            (PendingFinding::Ordinal(..), Some(index)) => {
                // The stepper is not reset, so it continues at the same step.
                self.findings_panel.set_current_index(Some(index));
                self.selection.select_by_default(Selection::Finding(index));
            }
            (PendingFinding::None, Some(index)) => self.set_current_finding(index),
        }
    }
}
