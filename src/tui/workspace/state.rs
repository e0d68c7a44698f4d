//! The components of the open function: construction, read access and drawing.

use ratatui::buffer::Buffer;

use super::findings_panel::{FindingsPanel, PanelInputs, PendingFinding};
use super::focus::FocusTarget;
use super::pane_group::PaneGroup;
use super::selection::SelectionTracker;
use super::stepper::Stepper;
use super::timeline_bar::{TimelineBar, TimelineInputs};
use super::verifier::Verifier;
use crate::session::overview::{InitialView, find_equivalent_pass};
use crate::session::search::SearchPattern;
use crate::session::selection::Selection;
use crate::session::{Function, Session};
use crate::tui::actions::InputMode;
use crate::tui::finding_list::FindingList;
use crate::tui::jobs::{FunctionContext, JobKind, OpenTarget};
use crate::tui::options::BaselineBuild;
use crate::tui::page::{CursorSnapshot, PaneId};
use crate::tui::pane::{Pane, PaneAnnotations};

const OUTDATED_MESSAGE: &str = "the dumps have changed since they were read";

pub struct Workspace {
    pub(super) context: FunctionContext,
    pub(super) baseline: Option<BaselineBuild>,
    /// Whether the function is small enough for the first frame to wait for its findings.
    explains_eagerly: bool,
    /// Whether the dumps have been replaced or removed. Nothing more is read then, because that would mix two builds.
    pub(super) is_outdated: bool,
    /// Whether the build is from a reload. Its other units are then listed only on request, and not after every save.
    pub(super) is_reloaded: bool,
    pub(super) warnings: Vec<String>,
    pub(super) panes: PaneGroup,
    pub(super) selection: SelectionTracker,
    pub(super) findings_panel: FindingsPanel,
    pub(super) stepper: Stepper,
    pub(super) verifier: Verifier,
    pub(super) timeline_bar: TimelineBar,
}

impl Workspace {
    pub fn new(session: Session, baseline: Option<BaselineBuild>, view: InitialView) -> Workspace {
        let mut workspace = Workspace {
            panes: PaneGroup::new(&view, baseline.is_some()),
            context: FunctionContext { session, function: view.function },
            baseline,
            explains_eagerly: view.explains_eagerly,
            is_outdated: false,
            is_reloaded: false,
            warnings: view.warnings,
            selection: SelectionTracker::new(),
            findings_panel: FindingsPanel::new(None, PendingFinding::Default),
            stepper: Stepper::default(),
            verifier: Verifier::default(),
            timeline_bar: TimelineBar::default(),
        };
        workspace.start_preview();
        workspace
    }

    pub fn open_function(&mut self, session: Session, view: InitialView, target: OpenTarget) {
        self.panes.open_function(&view);
        self.verifier.open_function(&view.function);
        let pending = match target {
            OpenTarget::Default => PendingFinding::Default,
            OpenTarget::Finding(index) => PendingFinding::Index(index),
            OpenTarget::Item(_) | OpenTarget::Verdict => PendingFinding::None,
        };
        self.findings_panel = FindingsPanel::new(self.findings().filter(), pending);
        (self.selection, self.stepper) = (SelectionTracker::new(), Stepper::default());
        if let OpenTarget::Item(item) = target {
            self.selection.select(Selection::Item(item, None));
            self.panes.go_to_pass(item.pass);
        }
        self.replace_context(session, view);
        self.start_preview();
    }

    /// The findings of a preview arrive too late to move the panes to one, so the cursor's row is selected instead.
    fn start_preview(&mut self) {
        if self.is_preview() {
            self.findings_panel.cancel_default_selection();
            self.selection.select_cursor_row(self.panes.get_active());
        }
    }

    /// Whether the build has only the dumps of the panes. Findings and timelines would be wrong without the others.
    pub fn is_preview(&self) -> bool {
        self.function().unit().has_omitted_passes()
    }

    /// Shows the same code from a build that has every pass. Nothing on the screen moves.
    pub fn complete_build(&mut self, session: Session, view: InitialView) {
        let (unit, other_unit) = (self.context.function.unit(), view.function.unit());
        self.selection.translate_passes(|pass| find_equivalent_pass(unit, pass, other_unit));
        self.panes.complete_build(&view);
        self.verifier.switch_build(&view.function);
        self.replace_context(session, view);
    }

    /// Shows the same function from a new build, keeping the passes, cursors and current finding.
    pub fn switch_build(&mut self, session: Session, view: InitialView) {
        self.is_reloaded = true;
        self.panes.switch_build(&view);
        self.findings_panel.switch_build();
        self.selection.switch_build();
        self.stepper.switch_build();
        self.verifier.switch_build(&view.function);
        self.replace_context(session, view);
    }

    pub fn check_saved_function(&mut self) {
        self.verifier.check_saved_function(&self.context.function);
    }

    fn replace_context(&mut self, session: Session, view: InitialView) {
        self.context = FunctionContext { session, function: view.function };
        (self.explains_eagerly, self.warnings, self.is_outdated) = (view.explains_eagerly, view.warnings, false);
        self.timeline_bar = TimelineBar::default();
    }

    pub fn session(&self) -> &Session {
        &self.context.session
    }

    pub fn function(&self) -> &Function {
        &self.context.function
    }

    pub fn panes(&self) -> &PaneGroup {
        &self.panes
    }

    pub fn findings(&self) -> &FindingList {
        self.findings_panel.list()
    }

    pub fn timeline_bar(&self) -> &TimelineBar {
        &self.timeline_bar
    }

    pub fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    pub fn mark_outdated(&mut self) {
        self.is_outdated = true;
    }

    /// What a job needs to read the function, unless its dumps are outdated.
    pub fn get_context(&self) -> Result<FunctionContext, String> {
        if self.is_outdated { Err(OUTDATED_MESSAGE.into()) } else { Ok(self.context.clone()) }
    }

    pub fn get_input_mode(&self) -> InputMode {
        match self.panes.focus() {
            _ if self.stepper.is_open() => InputMode::Stepper,
            _ if self.verifier.is_stepping() => InputMode::FunctionStepper,
            _ if self.verifier.is_open() => InputMode::Verification,
            focus if focus.is_on_findings() => InputMode::Findings,
            focus if focus.is_comparing() => InputMode::Comparison,
            _ if self.panes.get_active().document().graph().is_some() => InputMode::Graph,
            _ => InputMode::Code,
        }
    }

    pub fn list_notices(&self) -> Vec<String> {
        self.timeline_bar.notice().into_iter().chain(&self.warnings).cloned().collect()
    }

    /// The cursors that a search starts from: the active pane's, then those of the other visible panes.
    pub fn list_search_cursors(&self) -> Vec<CursorSnapshot> {
        let active = self.panes.get_active();
        let others = self.panes.iter_visible().filter(|pane| pane.id() != active.id());
        [active].into_iter().chain(others).filter(|pane| pane.is_loaded()).map(Pane::snapshot_cursor).collect()
    }

    /// Whether the first frame waits for jobs of `kind`. Findings that arrive after it would move the panes.
    pub fn is_awaited_by_first_frame(&self, kind: JobKind) -> bool {
        self.explains_eagerly
            && matches!(
                kind,
                JobKind::Findings | JobKind::Links(_) | JobKind::Marks | JobKind::BaselineMarks | JobKind::Comparison
            )
    }

    pub(super) fn get_pane_findings(&self, id: PaneId) -> &FindingList {
        if id == PaneId::Baseline { self.findings_panel.baseline_list() } else { self.findings() }
    }

    pub(super) fn get_timeline_inputs(&self) -> TimelineInputs<'_> {
        let is_comparing = self.panes.focus().is_comparing();
        TimelineInputs {
            unit: self.function().unit(),
            current_pass: self.panes.get_current_pass(),
            shown_passes: self.panes.iter_level_passes().filter(|_| !is_comparing).collect(),
            findings: self.findings(),
            verifier: &self.verifier,
            is_comparing,
        }
    }

    pub(super) fn get_panel_inputs(&self) -> PanelInputs<'_> {
        let focus = self.panes.focus();
        PanelInputs {
            has_focus: focus.is_on_findings(),
            is_preview: self.is_preview(),
            shows_baseline: focus.is_comparing() && !focus.is_on_findings(),
            signed_chars: self.timeline_bar.comparison().and_then(|comparison| comparison.signed_chars),
            trace: self.stepper.get_trace(),
        }
    }

    pub fn draw(&self, build_title: &str, search: &SearchPattern, buffer: &mut Buffer) {
        for id in self.panes.iter_visible().map(Pane::id) {
            let build_title = match id {
                PaneId::Primary => Some(build_title),
                PaneId::Baseline => self.baseline.as_ref().map(|baseline| baseline.title.as_str()),
                _ => None,
            };
            let annotations = PaneAnnotations {
                has_focus: self.panes.focus().target() == FocusTarget::Pane(id),
                search,
                findings: self.get_pane_findings(id),
                is_finding_selected: self.selection.is_finding(),
                trace: self.stepper.get_trace(),
                values: self.verifier.values(),
            };
            self.panes.draw_pane(id, build_title, self.is_outdated, annotations, buffer);
        }
        self.timeline_bar.draw(&self.get_timeline_inputs(), buffer);
        if self.stepper.is_open() {
            self.stepper.draw(self.findings().get_current(), self.findings_panel.area(), buffer);
        } else if self.verifier.is_open() {
            self.verifier.draw(self.findings_panel.area(), buffer);
        } else {
            self.findings_panel.draw(&self.get_panel_inputs(), buffer);
        }
    }
}
