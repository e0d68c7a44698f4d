//! Lays the components out, and requests the data that they lack.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::layout::Rect;

use super::findings_panel::FindingsPanel;
use super::state::Workspace;
use super::timeline_bar::TimelineBar;
use crate::session::Finding;
use crate::tui::jobs::{AnalysisOutput, FunctionContext, JobKind, JobOutput, Scheduler};
use crate::tui::page::PaneId;
use crate::tui::pane::Pane;
use crate::tui::widgets::geometry::{split_off_bottom, split_off_top};

/// From this size of optimized GIMPLE the analyses run one at a time, so that their peak memory does not add up.
const HUGE_FUNCTION_BYTES: u64 = 512 << 10;

impl Workspace {
    /// Lays the components out in `area`, and requests what they lack. Unless `is_stacked`, only one is shown.
    pub fn refresh(&mut self, area: Rect, is_stacked: bool, scheduler: &mut Scheduler) {
        if self.panes.focus().is_on_findings() && self.verifier.is_open() {
            self.verifier.close();
        }
        self.arrange(area, is_stacked);
        self.panes.synchronize_peers();
        let is_past_first_frame = self.findings().findings().is_some() || self.timeline_bar.timeline().is_some();
        if !self.is_outdated {
            self.panes.request_pages(self.timeline_bar.comparison(), !is_past_first_frame, scheduler);
        }
        self.panes.refresh_viewports(scheduler);
        if self.is_outdated {
            return;
        }
        // Analyses would compete with the first frame's code for the CPU.
        if is_past_first_frame || !scheduler.iter_pending().any(JobKind::loads_code) {
            self.request_analyses(scheduler);
            self.request_annotations(scheduler);
        }
        if self.is_preview() {
            return;
        }
        self.verifier.request_jobs(self.function(), self.panes.get_current_pass(), scheduler);
        if let Some(baseline) = &self.baseline {
            TimelineBar::request_comparison(self.context.clone(), baseline.session.clone(), scheduler);
        }
        if let Some(context) = self.get_baseline_context() {
            FindingsPanel::request_baseline_findings(context, scheduler);
        }
    }

    fn arrange(&mut self, mut area: Rect, is_stacked: bool) {
        let (height, focus) = (area.height, self.panes.focus());
        let is_panel_enlarged = self.stepper.is_open() || focus.is_on_findings();
        let has_no_findings = self.findings().findings().is_some_and(|findings| findings.is_empty());
        let panel_height = match is_panel_enlarged {
            _ if !is_stacked => 0,
            _ if self.verifier.is_open() => (height / 4).clamp(5, 10),
            _ if has_no_findings && !focus.is_comparing() => 2,
            true => (height.min(40) * 2 / 5).min(16),
            false => (height / 4).min(11),
        };
        let panel_area = split_off_bottom(&mut area, panel_height);
        self.timeline_bar.set_area(split_off_top(&mut area, u16::from(height > 4)));
        self.findings_panel.set_area(if !is_stacked && focus.is_on_findings() { area } else { panel_area });
        let source_height = (height / if is_panel_enlarged { 6 } else { 4 }).min(16);
        self.panes.arrange(area, is_stacked.then_some(source_height));
    }

    fn get_baseline_context(&self) -> Option<FunctionContext> {
        let function = self.timeline_bar.comparison()?.counterpart.clone()?;
        Some(FunctionContext { session: self.baseline.as_ref()?.session.clone(), function })
    }

    fn is_function_huge(&self) -> bool {
        self.function().byte_count() >= HUGE_FUNCTION_BYTES
    }

    fn request_analyses(&self, scheduler: &mut Scheduler) {
        if self.is_preview() {
            return;
        }
        if self.session().first_unit().is_some() && !self.is_reloaded {
            let session = self.session().clone();
            scheduler.submit_once(JobKind::Scan, (), move |_| {
                session.units();
                JobOutput::Analysis(AnalysisOutput::Warnings(session.collect_warnings()))
            });
        }
        if self.timeline_bar.timeline().is_some() || !self.is_function_huge() {
            FindingsPanel::request_findings(self.context.clone(), scheduler);
        }
        TimelineBar::request_timeline(self.context.clone(), scheduler);
        if let Some(finding) = self.findings().get_current() {
            self.stepper.request_trace(self.context.clone(), finding.clone(), scheduler);
        }
    }

    fn request_annotations(&self, scheduler: &mut Scheduler) {
        let panes = self.panes.iter_visible().filter(|pane| pane.is_up_to_date());
        let (baseline_panes, own_panes): (Vec<_>, Vec<_>) = panes.partition(|pane| pane.id() == PaneId::Baseline);
        if let Some(findings) = self.findings().findings() {
            request_marks(JobKind::Marks, self.context.clone(), findings.clone(), &own_panes, scheduler);
        }
        if let Some(context) = self.get_baseline_context()
            && let Some(findings) = self.findings_panel.baseline_list().findings()
            && !(self.is_function_huge() && scheduler.is_pending(JobKind::Marks))
        {
            request_marks(JobKind::BaselineMarks, context, findings.clone(), &baseline_panes, scheduler);
        }
        for pane in &own_panes {
            let findings = self.findings().findings().cloned().unwrap_or_default();
            pane.request_links(self.context.clone(), self.selection.selection().clone(), findings, scheduler);
        }
        own_panes.iter().chain(&baseline_panes).for_each(|pane| pane.request_branches(scheduler));
    }
}

/// Submits one job for those of `panes` that have no marks.
fn request_marks(
    kind: JobKind,
    FunctionContext { session, function }: FunctionContext,
    findings: Arc<[Finding]>,
    panes: &[&Pane],
    scheduler: &mut Scheduler,
) {
    let unmarked = panes.iter().filter(|pane| pane.page().marks.is_none());
    let targets = unmarked.map(|pane| (pane.id(), pane.document().clone())).collect_vec();
    if targets.is_empty() {
        return scheduler.cancel(kind);
    }
    let key = targets.iter().map(|(id, document)| (*id, Arc::as_ptr(document))).collect_vec();
    scheduler.submit_once(kind, key, move |is_cancelled| {
        let documents = targets.iter().map(|(_, document)| &**document).collect_vec();
        let marks = session.compute_finding_marks(&function, &findings, &documents, is_cancelled);
        JobOutput::Marks(targets.into_iter().zip(marks).collect())
    });
}
