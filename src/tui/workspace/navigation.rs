//! Keeps the selection, the displayed passes, the current finding and the stepper consistent when one changes.

use super::focus::FocusTarget;
use super::pane_group::PaneGroup;
use super::state::Workspace;
use crate::session::document::PassView;
use crate::session::selection::{FindingMark, Selection, choose_display_passes};
use crate::session::{ItemRef, PassId};
use crate::text::Span;
use crate::tui::actions::{ActionResult, Direction};
use crate::tui::page::{PaneContent, PaneId};

impl Workspace {
    /// Selects the cursor of pane `id`. The narrowest finding at `token`, a span of the original text, becomes current.
    pub(super) fn select_cursor(&mut self, id: PaneId, token: Option<Span>) {
        let (pane, findings) = (&self.panes[id], self.findings_panel.list());
        if id == PaneId::Baseline || !pane.is_loaded() {
            return;
        }
        let get_rank = |mark: &&FindingMark| {
            let enclosing = mark.span.filter(|span| token.is_some_and(|token| span.contains(token)));
            (enclosing.map_or(usize::MAX, |span| span.range().len()), Some(mark.finding) != findings.current_index())
        };
        let marks = pane.page().iter_row_marks(pane.cursor_row());
        let nearest = marks.filter(|mark| findings.get_listed(mark.finding).is_some()).min_by_key(get_rank);
        self.selection.select(pane.get_selection(token));
        self.stepper.close();
        if let Some(index) = nearest.map(|mark| mark.finding) {
            self.set_current_finding(index);
        }
    }

    pub(super) fn return_from_jump(&mut self) -> ActionResult {
        let origin = self.selection.pop_origin().ok_or("no jump to return from")?;
        self.panes.restore_content(origin.pane, &origin.content);
        if let Some(row) = origin.get_row_in(&self.panes[origin.pane]) {
            self.panes[origin.pane].jump_to(row, None);
            self.select_cursor(origin.pane, None);
        }
        self.selection.select(origin.selection);
        Ok(())
    }

    /// Selects `item` and shows its pass, as a jump that can be returned from.
    pub fn go_to_item(&mut self, item: ItemRef) {
        self.selection.push_origin(self.panes.get_active());
        self.selection.select(Selection::Item(item, None));
        self.go_to_pass(item.pass);
    }

    pub(super) fn change_view(&mut self, change: impl FnOnce(&mut PaneGroup) -> ActionResult) -> ActionResult {
        change(&mut self.panes).map(|()| self.record_pass_choice())
    }

    /// The user's own choice of pass or view ends stepping, and realigns the panes with the selection.
    fn record_pass_choice(&mut self) {
        self.selection.enable_scrolling();
        self.stepper.close();
    }

    pub fn go_to_pass(&mut self, pass: PassId) {
        self.panes.go_to_pass(pass);
        self.record_pass_choice();
    }

    /// Shows the blocks and edges that a GIMPLE pass changed.
    pub fn show_graph_diff(&mut self, pass: PassId) {
        self.panes.show_pass(PaneId::Gimple, pass);
        self.panes.restore_content(PaneId::Gimple, &PaneContent::Pass(pass, PassView::GraphDiff));
        self.record_pass_choice();
    }

    /// Shows `pass` in the code pane that has the focus, whatever its level, or else in its level's pane.
    pub fn show_picked_pass(&mut self, pass: PassId) {
        match self.panes.focus().target() {
            FocusTarget::Pane(id) if id != PaneId::Source => self.panes.show_pass(id, pass),
            _ => self.panes.go_to_pass(pass),
        }
        self.record_pass_choice();
    }

    pub(super) fn step_changed_pass(&mut self, direction: Direction) -> ActionResult {
        let passes = self.timeline_bar.list_changed_passes(self.panes.focus().is_comparing());
        let passes = passes.ok_or("still comparing the passes; { and } go to any pass")?;
        self.step_pass(&passes, direction, "pass that changed the function")
    }

    /// `description` names an element of `passes` in the error message.
    pub(super) fn step_pass(&mut self, passes: &[PassId], direction: Direction, description: &str) -> ActionResult {
        let (current, mut passes) = (self.panes.get_current_pass(), passes.iter().copied());
        let (next, adjective) = match direction {
            Direction::Forward => (passes.find(|&pass| Some(pass) > current), "later"),
            Direction::Backward => (passes.rfind(|&pass| current.is_none_or(|current| pass < current)), "earlier"),
        };
        self.go_to_pass(next.ok_or_else(|| format!("no {adjective} {description}"))?);
        Ok(())
    }

    pub(super) fn set_current_finding(&mut self, index: usize) {
        if self.findings().current_index() != Some(index) {
            self.findings_panel.set_current_index(Some(index));
            self.stepper.reset();
        }
    }

    pub(super) fn select_finding(&mut self, index: usize) {
        self.set_current_finding(index);
        self.selection.select(Selection::Finding(index));
    }

    /// Selects a finding, and switches each pane to the pass that shows it.
    pub fn go_to_finding(&mut self, index: usize) {
        if let Some(finding) = self.findings_panel.list().as_slice().get(index) {
            self.panes.reveal_passes(&choose_display_passes(&self.context.function, finding));
            self.select_finding(index);
        }
    }

    /// Goes to the current finding if it is not selected, and otherwise to its neighbor.
    pub(super) fn step_finding(&mut self, direction: Direction) -> ActionResult {
        let indices = self.findings().listed_indices();
        let position = match self.findings().find_current_position() {
            Some(position) if self.selection.is_finding() || self.stepper.is_open() => {
                direction.step_wrapping(position, indices.len())
            }
            position => position.unwrap_or(0),
        };
        self.go_to_finding(*indices.get(position).ok_or_else(|| self.findings_panel.describe_empty_list())?);
        Ok(())
    }

    pub(super) fn skip_findings(&mut self, direction: Direction, distance: usize) {
        let indices = self.findings().listed_indices();
        let position = self.findings().find_current_position().unwrap_or(0);
        if let Some(&index) = indices.get(direction.step_clamped(position, distance, indices.len())) {
            self.go_to_finding(index);
        }
    }

    pub(super) fn cycle_filter(&mut self) {
        self.findings_panel.cycle_filter();
        if self.findings().find_current_position().is_none() {
            self.stepper.close();
            self.findings_panel.set_current_index(None);
            if let Some(&first) = self.findings().listed_indices().first() {
                self.go_to_finding(first);
            }
        }
    }

    pub(super) fn toggle_stepper(&mut self) -> ActionResult {
        let index = self.findings().current_index().ok_or_else(|| self.findings_panel.describe_empty_list())?;
        if self.panes.focus().is_comparing() {
            self.panes.toggle_comparison();
        }
        self.go_to_finding(index);
        if self.stepper.is_open() {
            self.stepper.close();
        } else {
            self.stepper.open();
            self.select_step();
        }
        Ok(())
    }

    pub(super) fn move_step(&mut self, direction: Direction, distance: usize) {
        self.stepper.move_step(direction, distance);
        self.select_step();
    }

    pub(super) fn select_step(&mut self) {
        if let Some(item) = self.stepper.get_current_item() {
            self.selection.select(Selection::Item(item, None));
            let id = self.panes.reveal_pass(item.pass);
            self.panes.focus_mut().set_code_pane(id);
        }
    }
}
