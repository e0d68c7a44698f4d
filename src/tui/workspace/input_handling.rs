//! Routes actions and mouse events to the components of the open function.

use ratatui::layout::Position;

use super::commands::{request_jump, request_overlay};
use super::focus::FocusTarget;
use super::pane_group::PaneGroup;
use super::state::Workspace;
use crate::session::document::{Document, PassView};
use crate::session::grep::GrepScope;
use crate::session::selection::Selection;
use crate::session::{Kind, Level, PassId, Session};
use crate::tui::actions::{Action, ActionResult, Direction, DisplayOption, InputMode, MotionUnit};
use crate::tui::jobs::{FunctionContext, JobKind, JobOutput, Scheduler};
use crate::tui::page::{CursorSnapshot, PaneId};

impl Workspace {
    /// Called before each key or mouse input, so that late findings do not move the panes while the user navigates.
    pub fn record_user_input(&mut self) {
        self.findings_panel.cancel_default_selection();
    }

    pub fn perform(&mut self, action: Action, scheduler: &mut Scheduler) -> ActionResult {
        if self.verifier.is_open() && self.perform_in_verifier(action) {
            return Ok(());
        }
        let (mode, code_pane) = (self.get_input_mode(), self.panes.focus().code_pane());
        match action {
            Action::Move(unit, direction) => self.move_by(unit, direction)?,
            Action::Follow if mode == InputMode::Stepper => self.move_step(Direction::Forward, 1),
            Action::Follow if mode == InputMode::Findings => self.toggle_stepper()?,
            Action::Follow => request_jump(self.snapshot_cursor(), Document::find_definition, scheduler),
            Action::FindNextUse => request_jump(self.snapshot_cursor(), Document::find_next_use, scheduler),
            Action::GoBack => self.return_from_jump()?,
            Action::CycleFocus(direction) => {
                self.stepper.close();
                self.panes.focus_mut().cycle_target(direction);
            }
            Action::ToggleZoom => {
                let focus = self.panes.focus_mut();
                focus.set_zoomed(!focus.is_zoomed());
            }
            Action::StepChangedPass(direction) => self.step_changed_pass(direction)?,
            Action::StepPass(direction) => {
                let passes: Vec<PassId> = self.function().unit().iter_pipeline().collect();
                self.step_pass(&passes, direction, "pass")?;
            }
            Action::ToggleDiff => self.change_view(|panes| panes.toggle_view(code_pane, PassView::Diff))?,
            Action::ToggleLog => self.change_view(|panes| panes.toggle_view(code_pane, PassView::Log))?,
            Action::ToggleGraph => self.change_view(PaneGroup::toggle_graph)?,
            Action::ToggleFold => self.panes[code_pane].toggle_fold()?,
            Action::ToggleOutline => self.panes[code_pane].toggle_outline()?,
            Action::ShowLoops => self.request_loops(scheduler)?,
            Action::ShowThreading => self.request_threading_pass(scheduler)?,
            Action::GrepToken => self.request_token_grep(scheduler)?,
            Action::ToggleTree => self.change_view(PaneGroup::toggle_tree)?,
            Action::ToggleAssembly => self.change_view(PaneGroup::toggle_assembly)?,
            Action::ToggleComparison if self.baseline.is_none() => Err("no other build; start with --against DIR")?,
            Action::ToggleComparison => self.panes.toggle_comparison(),
            Action::StepFinding(direction) => self.step_finding(direction)?,
            Action::CycleFilter => self.cycle_filter(),
            Action::Verify => self.start_verification(""),
            Action::ToggleStepper => self.toggle_stepper()?,
            Action::ExplainToken | Action::ShowTemplate | Action::ShowHistory => {
                self.request_overlay(action, scheduler)?
            }
            Action::Close if mode == InputMode::Stepper => self.toggle_stepper()?,
            Action::Close if self.panes.get_active().token().is_some() => {
                let id = self.panes.focus().get_active_pane();
                self.panes[id].clear_token();
                self.select_cursor(id, None);
            }
            Action::Close => self.panes.focus_mut().set_zoomed(false),
            // The viewer performs the remaining actions.
            _ => {}
        }
        Ok(())
    }

    /// Returns a message that states the new setting.
    pub fn toggle_display(&mut self, option: DisplayOption) -> String {
        self.panes.toggle_display(option)
    }

    pub fn handle_click(&mut self, position: Position) {
        if let Some(id) = self.panes.find_pane_at(position) {
            let (pane, peer) = self.panes.get_with_peer_mut(id);
            if pane.handle_click(position, peer) {
                self.select_cursor(id, self.panes[id].find_original_token());
            }
            self.panes.focus_mut().set_target(FocusTarget::Pane(id));
        } else if self.timeline_bar.area().contains(position) {
            let pass = self.timeline_bar.find_pass_at(position, &self.get_timeline_inputs());
            pass.into_iter().for_each(|pass| self.go_to_pass(pass));
        } else if !self.stepper.is_open() && !self.verifier.is_open() {
            let index = self.findings_panel.find_finding_at(position, &self.get_panel_inputs());
            index.into_iter().for_each(|index| self.go_to_finding(index));
        }
    }

    pub fn handle_wheel(&mut self, position: Position, direction: Direction) -> ActionResult {
        match self.panes.find_pane_at(position) {
            Some(id) => [id].into_iter().chain(id.get_peer()).for_each(|id| self.panes[id].handle_wheel(direction)),
            None if self.timeline_bar.area().contains(position) => self.step_changed_pass(direction)?,
            None if !self.findings_panel.area().contains(position) => {}
            None if self.verifier.is_open() => self.move_function_step(direction, 1),
            None if self.stepper.is_open() => self.move_step(direction, 1),
            None => self.skip_findings(direction, 1),
        }
        Ok(())
    }

    fn move_by(&mut self, unit: MotionUnit, direction: Direction) -> ActionResult {
        match (self.get_input_mode(), unit) {
            (InputMode::Stepper, MotionUnit::End) => self.move_step(direction, usize::MAX),
            (InputMode::Stepper, _) => self.move_step(direction, 1),
            (InputMode::Findings, MotionUnit::Line | MotionUnit::Token) => self.step_finding(direction)?,
            (InputMode::Findings, _) => self.skip_findings(direction, unit.to_list_distance()),
            _ => {
                let id = self.panes.focus().get_active_pane();
                let (pane, peer) = self.panes.get_with_peer_mut(id);
                if pane.move_cursor(unit, direction, peer) {
                    self.select_cursor(id, self.panes[id].find_original_token());
                }
            }
        }
        Ok(())
    }

    fn snapshot_cursor(&self) -> CursorSnapshot {
        self.panes.get_active().snapshot_cursor()
    }

    fn request_overlay(&self, action: Action, scheduler: &mut Scheduler) -> ActionResult {
        let (FunctionContext { session, function }, active) = (self.get_context()?, self.panes.get_active());
        if action == Action::ExplainToken {
            let cursor = active.snapshot_cursor();
            request_overlay(scheduler, move |_| Ok((cursor.document.explain_row(cursor.row, cursor.token)?, 0)));
        } else if action == Action::ShowTemplate {
            let has_insns = active.document().get_level() >= Some(Level::Rtl);
            let cursor = if has_insns { active } else { &self.panes[PaneId::Rtl] }.snapshot_cursor();
            request_overlay(scheduler, move |_| session.open_template(&cursor.document, cursor.row));
        } else {
            let selection = match self.selection.selection() {
                Selection::Nothing => active.get_selection(None),
                selection => selection.clone(),
            };
            let findings = self.findings().findings().cloned().unwrap_or_default();
            let (timeline, display) = (self.timeline_bar.timeline().cloned(), self.panes.display());
            request_overlay(scheduler, move |_| {
                Ok((session.build_history_document(&function, &selection, &findings, timeline, display)?, 0))
            });
        }
        Ok(())
    }

    /// Lists the loops of the current pass if it has a graph, and otherwise those of the last GIMPLE.
    fn request_loops(&self, scheduler: &mut Scheduler) -> ActionResult {
        let (FunctionContext { session, function }, current) = (self.get_context()?, self.panes.get_current_pass());
        let findings = self.findings().findings().cloned();
        request_overlay(scheduler, move |_| {
            let unit = function.unit();
            let current = current.filter(|&pass| matches!(unit.pass(pass).level, Level::Gimple | Level::Rtl));
            let pass = current.or_else(|| unit.iter_pipeline_at(Level::Gimple).rfind(|&pass| function.is_in(pass)));
            let findings =
                findings.unwrap_or_else(|| session.detect_findings_of_kinds(&function, &[Kind::Loop]).into());
            Ok((
                session.build_loop_document(&function, pass.ok_or("the function has no GIMPLE or RTL")?, &findings)?,
                0,
            ))
        });
        Ok(())
    }

    /// Starts from the first pass, unless the GIMPLE pane already shows the changes in a graph.
    fn request_threading_pass(&self, scheduler: &mut Scheduler) -> ActionResult {
        let (function, content) = (self.get_context()?.function, self.panes[PaneId::Gimple].content());
        let current = content.get_pass().filter(|_| content.get_view() == Some(PassView::GraphDiff));
        scheduler.submit(JobKind::Command, move |_| match Session::find_threading_pass(&function, current) {
            Some(pass) => JobOutput::GraphDiff(pass),
            None => JobOutput::Error(format!("no dump shows jump threading changing an edge of {}", function.name())),
        });
        Ok(())
    }

    pub fn request_grep(&self, query: String, scope: GrepScope, scheduler: &mut Scheduler) -> ActionResult {
        let (FunctionContext { session, function }, display) = (self.get_context()?, self.panes.display());
        request_overlay(scheduler, move |is_cancelled| {
            session.build_grep_document(&function, &query, scope, display, is_cancelled)
        });
        Ok(())
    }

    fn request_token_grep(&self, scheduler: &mut Scheduler) -> ActionResult {
        let (FunctionContext { session, function }, display) = (self.get_context()?, self.panes.display());
        let cursor = self.snapshot_cursor();
        request_overlay(scheduler, move |is_cancelled| {
            let query = cursor.document.build_grep_pattern(cursor.row, cursor.token)?;
            session.build_grep_document(&function, &query, GrepScope::Function, display, is_cancelled)
        });
        Ok(())
    }

    /// Opens the stepper, and returns the names of its inputs if its trace is known.
    pub fn prepare_stepper_inputs(&mut self) -> Result<Option<String>, String> {
        if !self.stepper.is_open() {
            self.toggle_stepper()?;
        }
        match self.stepper.format_input_names() {
            Some(names) if names.is_empty() => Err("this finding has no inputs".into()),
            names => Ok(names),
        }
    }

    pub fn set_stepper_inputs(&mut self, text: &str) -> ActionResult {
        self.stepper.set_input_values(text)
    }
}
