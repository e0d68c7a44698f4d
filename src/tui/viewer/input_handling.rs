//! Routes keys, mouse events and watcher events to the components.

use std::sync::Arc;

use ratatui::layout::Position;

use super::state::Viewer;
use crate::driver::watcher::WatchStatus;
use crate::session::document::{Document, RowTarget};
use crate::session::grep::GrepScope;
use crate::session::{Finding, render_check_note, render_derivation, render_summary, render_title};
use crate::tui::actions::{Action, ActionResult, Direction, InputMode, find_action};
use crate::tui::components::help::build_help_document;
use crate::tui::components::overlay::Overlay;
use crate::tui::components::picker::{PickerChoice, PickerEvent, PickerKind};
use crate::tui::components::status_line::{Prompt, PromptKind};
use crate::tui::input::{ViewerEffect, ViewerInput};
use crate::tui::jobs::{JobKind, OpenTarget};
use crate::tui::key::Key;
use crate::tui::page::PaneId;
use crate::tui::pane::Pane;
use crate::tui::workspace::Workspace;
use crate::tui::workspace::commands::{request_jump, request_search};

impl Viewer {
    pub fn handle_input(&mut self, input: ViewerInput) {
        if matches!(input, ViewerInput::Key(_) | ViewerInput::Click(_) | ViewerInput::Wheel(..)) {
            self.status_line.set_message(None);
            self.deferred_key = None;
            self.scheduler.cancel(JobKind::Command);
            self.workspace.iter_mut().for_each(Workspace::record_user_input);
        }
        if let Err(message) = self.apply_input(input) {
            self.status_line.set_message(Some(message));
        }
        self.refresh();
    }

    /// Repeats the key that waited for the remaining passes, once they have been read.
    pub fn replay_deferred_key(&mut self) {
        let is_ready = self.workspace.as_ref().is_some_and(|workspace| !workspace.is_preview())
            && !self.scheduler.iter_pending().any(|kind| kind.affects_next_key() || kind == JobKind::Summaries);
        if let Some(key) = self.deferred_key.take_if(|_| is_ready) {
            self.handle_input(ViewerInput::Key(key));
        }
    }

    /// Whether `action` reads a pass that the open build does not have yet.
    fn lacks_passes_for(&self, action: Action) -> bool {
        let needs_every_pass = match (&self.picker, self.status_line.get_prompt_kind()) {
            (Some(picker), _) => action == Action::Follow && picker.get_visible_indices().is_empty(),
            (_, Some(prompt)) => action == Action::Follow && prompt != PromptKind::Search,
            (None, None) => action.needs_every_pass(),
        };
        needs_every_pass && self.workspace.as_ref().is_some_and(Workspace::is_preview)
    }

    fn get_active_pane(&self) -> Option<&Pane> {
        self.overlay.as_ref().map(Overlay::pane).or_else(|| Some(self.workspace.as_ref()?.panes().get_active()))
    }

    fn apply_input(&mut self, input: ViewerInput) -> ActionResult {
        match input {
            ViewerInput::Key(key) => self.handle_key(key)?,
            ViewerInput::Click(position) => self.handle_click(position)?,
            ViewerInput::Wheel(position, direction) => self.handle_wheel(position, direction)?,
            ViewerInput::Resize(size) => self.size = size,
            ViewerInput::Watch(status) => self.handle_watch_status(status)?,
            ViewerInput::Error(message) => Err(message)?,
            ViewerInput::Tick => self.scheduler.count_tick(),
        }
        Ok(())
    }

    fn handle_key(&mut self, key: Key) -> ActionResult {
        let action = find_action(key);
        if action.is_some_and(|action| self.lacks_passes_for(action)) {
            if !self.scheduler.is_pending(JobKind::Completion) && !self.scheduler.is_pending(JobKind::Reload) {
                return Err("this needs the other passes, and their compilation failed; r retries".into());
            }
            self.deferred_key = Some(key);
            return Err(format!("{key} will act once GCC has dumped the other passes; another key cancels it"));
        }
        let is_global = matches!((key, action), (Key::Ctrl(_), Some(Action::Quit | Action::Suspend | Action::Redraw)));
        match &mut self.picker {
            Some(picker) if !is_global => {
                picker.handle_key(key).map_or(Ok(()), |event| self.handle_picker_event(event))
            }
            None if !is_global && self.status_line.has_prompt() => {
                self.status_line.handle_key(key).map_or(Ok(()), |prompt| self.accept_prompt(prompt))
            }
            _ => {
                action.and_then(|action| self.perform_in_overlay(action)).map_or(Ok(()), |action| self.perform(action))
            }
        }
    }

    /// Returns `action` unless an open overlay consumes it. Actions that concern the panes close the overlay first.
    fn perform_in_overlay(&mut self, action: Action) -> Option<Action> {
        use Action::*;
        let Some(pane) = self.overlay.as_mut().map(Overlay::pane_mut) else { return Some(action) };
        match action {
            Search | FindMatch(_) | CopyText | OpenEditor | ToggleMouse | Redraw | Suspend => return Some(action),
            Move(unit, direction) => {
                pane.move_cursor(unit, direction, None);
                return None;
            }
            Follow => {
                let result = pane.document().get_target(pane.cursor_row()).map(|target| self.go_to_target(target));
                self.status_line.set_message(result.and_then(Result::err));
            }
            _ => {}
        }
        self.overlay = None;
        // A key that opens an overlay also closes one.
        let opens_overlay = matches!(
            action,
            ShowHelp | ExplainToken | ShowTemplate | ShowHistory | ShowLoops | ShowFinding | ShowWarnings
        );
        (!opens_overlay && !matches!(action, Follow | Close)).then_some(action)
    }

    fn go_to_target(&mut self, RowTarget { function, item }: RowTarget) -> ActionResult {
        match (function, &mut self.workspace) {
            (Some(function), Some(workspace)) => {
                let session = workspace.get_context()?.session;
                self.build.request_function(session, function, OpenTarget::Item(item), &mut self.scheduler);
            }
            (None, Some(workspace)) => workspace.go_to_item(item),
            (_, None) => {}
        }
        Ok(())
    }

    fn perform(&mut self, action: Action) -> ActionResult {
        let clears_search = !self.status_line.search_text().is_empty() && self.get_input_mode() != InputMode::Stepper;
        match (action, &mut self.workspace) {
            (Action::Quit, _) => self.effects.push(ViewerEffect::Quit),
            (Action::Suspend, _) => self.effects.push(ViewerEffect::Suspend),
            (Action::Redraw, _) => self.effects.push(ViewerEffect::Redraw),
            (Action::ToggleMouse, _) => self.toggle_mouse(),
            (Action::Reload, _) => self.request_reload()?,
            (Action::CopyText, _) => self.copy_text(),
            (Action::OpenEditor, _) => self.open_editor()?,
            (Action::ShowHelp, _) => {
                self.overlay = Some(Overlay::new(Arc::new(build_help_document()), 0, &mut self.scheduler));
            }
            (Action::Search, _) => self.status_line.open_prompt(PromptKind::Search, "/".into()),
            (Action::FindMatch(direction), _) => self.find_match(direction)?,
            (Action::Close, _) if clears_search => self.status_line.clear_search(),
            (Action::ShowWarnings, _) => {
                let warnings = self
                    .build
                    .get_warnings()
                    .ok_or("no warnings are recorded for this unit; `dumpview compile` records any")?;
                self.overlay = Some(Overlay::from_diagnostics("Warnings", &warnings, &mut self.scheduler));
            }
            (Action::PickUnit, _) if self.build.unit_names().is_empty() => {
                Err("the input is not a compile_commands.json; f lists the functions of every unit")?
            }
            (Action::PickUnit, _) => self.open_picker(PickerKind::Units),
            (_, None) => {}
            (Action::Grep, _) => self.status_line.open_grep_prompt(GrepScope::Function),
            (Action::ShowFinding, Some(workspace)) => {
                let finding = workspace.findings().get_current().ok_or("no finding is selected")?;
                self.overlay =
                    Some(Overlay::from_text(&render_title(finding), &format_explanation(finding), &mut self.scheduler));
            }
            (Action::PickFunction, _) => self.open_picker(PickerKind::Functions),
            (Action::PickPass, _) => self.open_picker(PickerKind::Passes),
            (Action::PickFinding, _) => self.open_picker(PickerKind::Findings),
            (Action::ToggleDisplay(option), Some(workspace)) => {
                self.status_line.set_message(Some(workspace.toggle_display(option)));
            }
            (Action::EnterValues, Some(workspace)) if workspace.is_verifying() => {
                let label = format!("arguments of {}: ", workspace.function().label());
                self.status_line.open_prompt(PromptKind::Arguments, label);
            }
            (Action::EnterValues, Some(workspace)) => {
                if let Some(names) = workspace.prepare_stepper_inputs()? {
                    self.status_line.open_prompt(PromptKind::StepperInputs, format!("{names} = "));
                }
            }
            (_, Some(workspace)) => workspace.perform(action, &mut self.scheduler)?,
        }
        Ok(())
    }

    fn handle_click(&mut self, position: Position) -> ActionResult {
        match (&self.picker, &mut self.overlay) {
            (Some(picker), _) => {
                return picker.handle_click(position).map_or(Ok(()), |event| self.handle_picker_event(event));
            }
            _ if self.status_line.has_prompt() => {}
            (_, Some(overlay)) if overlay.pane().contains(position) => {
                _ = overlay.pane_mut().handle_click(position, None)
            }
            (_, Some(_)) => self.overlay = None,
            (_, None) => self.workspace.iter_mut().for_each(|workspace| workspace.handle_click(position)),
        }
        Ok(())
    }

    fn handle_wheel(&mut self, position: Position, direction: Direction) -> ActionResult {
        match (&mut self.picker, &mut self.overlay, &mut self.workspace) {
            (Some(picker), ..) => picker.move_cursor(direction, 1),
            (_, Some(overlay), _) if overlay.pane().contains(position) => overlay.pane_mut().handle_wheel(direction),
            (.., Some(workspace)) => workspace.handle_wheel(position, direction)?,
            _ => {}
        }
        Ok(())
    }

    fn toggle_mouse(&mut self) {
        self.captures_mouse ^= true;
        self.effects.push(ViewerEffect::CaptureMouse(self.captures_mouse));
        let message =
            if self.captures_mouse { "mouse capture on" } else { "mouse capture off; the terminal selects text" };
        self.status_line.set_message(Some(message.into()));
    }

    /// The workspace, if its findings panel is what keys act on.
    fn get_workspace_with_focused_findings(&self) -> Option<&Workspace> {
        self.workspace.as_ref().filter(|workspace| self.overlay.is_none() && workspace.panes().focus().is_on_findings())
    }

    fn copy_text(&mut self) {
        let finding =
            self.get_workspace_with_focused_findings().and_then(|workspace| workspace.findings().get_current());
        let text = match finding {
            Some(finding) => Some(format_explanation(finding)),
            None => self.get_active_pane().and_then(Pane::get_cursor_text).map(|text| text.trim().to_owned()),
        };
        if let Some(text) = text {
            self.status_line.set_message(Some(format!("copied {} characters", text.chars().count())));
            self.effects.push(ViewerEffect::Copy(text));
        }
    }

    fn open_editor(&mut self) -> ActionResult {
        let source = self.get_workspace_with_focused_findings().map(|workspace| &workspace.panes()[PaneId::Source]);
        let pane = source.or(self.get_active_pane()).filter(|pane| !pane.document().is_message());
        let cursor = pane.ok_or("this pane shows no file")?.snapshot_cursor();
        self.effects.push(ViewerEffect::Edit(cursor.document, cursor.row));
        Ok(())
    }

    fn accept_prompt(&mut self, prompt: Prompt) -> ActionResult {
        match (prompt.kind, &mut self.workspace) {
            (PromptKind::Search, _) => self.find_match(Direction::Forward),
            (PromptKind::Arguments, Some(workspace)) => {
                workspace.start_verification(&prompt.text);
                Ok(())
            }
            (PromptKind::StepperInputs, Some(workspace)) => workspace.set_stepper_inputs(&prompt.text),
            (PromptKind::Grep(scope), Some(workspace)) if !prompt.text.is_empty() => {
                workspace.request_grep(prompt.text, scope, &mut self.scheduler)
            }
            _ => Ok(()),
        }
    }

    fn find_match(&mut self, direction: Direction) -> ActionResult {
        let text = self.status_line.search_text();
        if text.is_empty() {
            let cursor = self.get_active_pane().ok_or("press / to search")?.snapshot_cursor();
            let find_change = move |document: &Document, row, _| {
                document
                    .find_next_change(row, direction == Direction::Forward)
                    .ok_or_else(|| "press / to search".into())
            };
            request_jump(cursor, find_change, &mut self.scheduler);
            return Ok(());
        }
        let cursors = match &self.overlay {
            Some(overlay) => vec![overlay.pane().snapshot_cursor()],
            None => self.workspace.as_ref().map_or_default(Workspace::list_search_cursors),
        };
        request_search(text.to_owned(), cursors, direction, &mut self.scheduler);
        Ok(())
    }

    fn handle_picker_event(&mut self, event: PickerEvent) -> ActionResult {
        match event {
            PickerEvent::ScopeChanged => self.refill_picker(),
            PickerEvent::Cancel => self.picker = None,
            PickerEvent::Accept(choice) => {
                self.picker = None;
                self.open_choice(choice)?;
            }
        }
        Ok(())
    }

    fn open_choice(&mut self, choice: PickerChoice) -> ActionResult {
        if let PickerChoice::Unit(unit) = choice {
            return self.open_unit(unit);
        }
        let Some(workspace) = &mut self.workspace else { return Ok(()) };
        let (function, target) = match choice {
            PickerChoice::Unit(_) => return Ok(()),
            PickerChoice::Pass(pass) => {
                workspace.show_picked_pass(pass);
                return Ok(());
            }
            PickerChoice::Finding(function, index)
                if function == *workspace.function() && index < workspace.findings().as_slice().len() =>
            {
                workspace.go_to_finding(index);
                return Ok(());
            }
            PickerChoice::Finding(function, index) => (function, OpenTarget::Finding(index)),
            PickerChoice::Function(index) => (self.catalog.functions()[index].function.clone(), OpenTarget::Default),
        };
        let session = workspace.get_context()?.session;
        self.build.request_function(session, function, target, &mut self.scheduler);
        Ok(())
    }

    fn open_unit(&mut self, unit: usize) -> ActionResult {
        if self.build.unit() == Some(unit) && self.workspace.is_some() {
            return Ok(());
        }
        self.scheduler.cancel_matching(|_| true);
        let session = self.build.select_unit(unit);
        self.discard_build(session);
        (self.workspace, self.overlay) = (None, None);
        self.request_reload()
    }

    fn handle_watch_status(&mut self, status: WatchStatus) -> ActionResult {
        let has_changed = status.has_changed;
        self.build.set_watch_status(status);
        if self.build.is_compiling(self.get_function()) {
            self.scheduler.cancel(JobKind::Reload);
            self.mark_outdated();
        } else if has_changed {
            self.request_reload()?;
        }
        Ok(())
    }
}

fn format_explanation(finding: &Finding) -> String {
    let note = finding.check().and_then(render_check_note);
    [render_summary(finding)].into_iter().chain(render_derivation(finding)).chain(note).collect::<Vec<_>>().join("\n")
}
