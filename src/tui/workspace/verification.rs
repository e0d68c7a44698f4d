//! Starts a verification, shows the code at fault, and steps through the open function.

use super::focus::FocusTarget;
use super::state::Workspace;
use crate::session::document::PassView;
use crate::session::selection::Selection;
use crate::session::{EntryPoint, Function, ItemRef, Level, Verdict};
use crate::tui::actions::{Action, Direction};
use crate::tui::page::{PaneContent, PaneId};

impl Workspace {
    /// `arguments` are separated by spaces or commas.
    pub fn start_verification(&mut self, arguments: &str) {
        let arguments = arguments.split([' ', ',']).filter(|word| !word.is_empty()).map(str::to_owned).collect();
        self.verifier.open(EntryPoint { function: self.function().clone(), arguments, test_case: None });
        self.stepper.close();
        if self.panes.focus().is_comparing() {
            self.panes.toggle_comparison();
        }
        let focus = self.panes.focus_mut();
        focus.set_target(FocusTarget::Pane(focus.get_active_pane()));
    }

    pub fn is_verifying(&self) -> bool {
        self.verifier.is_open()
    }

    /// Returns whether the open verification panel consumed `action`.
    pub(super) fn perform_in_verifier(&mut self, action: Action) -> bool {
        match (action, self.verifier.is_stepping()) {
            (Action::Move(unit, direction), true) => self.move_function_step(direction, unit.to_list_distance()),
            (Action::Follow, true) => self.move_function_step(Direction::Forward, 1),
            (Action::ToggleStepper, _) | (Action::Close, true) => self.toggle_function_stepper(),
            (Action::Close | Action::Verify, _) => self.verifier.close(),
            (Action::StepFinding(_) | Action::CycleFilter | Action::ToggleComparison, _) => {
                self.verifier.close();
                return false;
            }
            _ => return false,
        }
        true
    }

    /// GENERIC and assembly cannot be run, so from there the steps are those of the GIMPLE pane.
    fn toggle_function_stepper(&mut self) {
        self.verifier.toggle_stepping();
        let level = self.panes.get_current_pass().map(|pass| self.function().unit().pass(pass).level);
        if self.verifier.is_stepping() && !matches!(level, Some(Level::Gimple | Level::Rtl)) {
            self.panes.focus_mut().set_code_pane(PaneId::Gimple);
        }
    }

    pub(super) fn move_function_step(&mut self, direction: Direction, distance: usize) {
        if let Some(item) = self.verifier.move_step(direction, distance) {
            self.selection.select(Selection::Item(item, None));
        }
    }

    /// Shows the diff of the pass at fault, or the statement with undefined behavior. If that is in another function,
    /// returns it instead; call this again once it is open.
    pub fn reveal_verdict(&mut self) -> Option<Function> {
        let verification = self.verifier.verification().filter(|_| !self.verifier.is_stepping())?;
        let (function, pass, view, item) = match &verification.verdict {
            Verdict::Refuted { culprit, .. } => {
                let function = culprit.function.as_ref().unwrap_or(self.function());
                let changed_item = verification.diff.as_ref().and_then(|diff| {
                    let row = diff.rows.iter().find(|row| row.is_change())?;
                    let added = row.after().map(|item_id| ItemRef { pass: culprit.pass, item_id });
                    added.or(row.before().map(|item_id| ItemRef { pass: diff.previous, item_id }))
                });
                let view = if verification.diff.is_some() { PassView::Diff } else { PassView::Code };
                (function, culprit.pass, view, changed_item)
            }
            Verdict::Undefined(report) => {
                let position = report.call_stack.first()?;
                (&position.function, position.item.pass, PassView::Code, Some(position.item))
            }
            _ => return None,
        };
        if function != self.function() {
            return Some(function.clone());
        }
        let pane = PaneId::from_level(function.unit().pass(pass).level);
        self.findings_panel.cancel_default_selection();
        self.panes.show_pass(pane, pass);
        self.panes.restore_content(pane, &PaneContent::Pass(pass, view));
        self.selection.select(item.map_or(Selection::Nothing, |item| Selection::Item(item, None)));
        None
    }
}
