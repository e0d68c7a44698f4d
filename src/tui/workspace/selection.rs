//! The selection that links the panes, and the stack of positions that jumps have left.

use std::sync::{Arc, Weak};

use crate::session::document::Document;
use crate::session::selection::Selection;
use crate::session::{ItemRef, PassId};
use crate::tui::page::{PaneContent, PaneId};
use crate::tui::pane::Pane;

pub struct JumpOrigin {
    pub pane: PaneId,
    pub content: PaneContent,
    pub selection: Selection,
    row: usize,
    document: Weak<Document>,
}

impl JumpOrigin {
    /// The cursor row, which is valid only while `pane` still has the same document.
    pub fn get_row_in(&self, pane: &Pane) -> Option<usize> {
        self.document.ptr_eq(&Arc::downgrade(pane.document())).then_some(self.row)
    }
}

pub struct SelectionTracker {
    selection: Selection,
    /// Whether the panes scroll to the selection's counterparts. After a rebuild they keep their positions.
    scrolls_panes: bool,
    /// Whether the selection is to be taken from the cursor once the active pane has loaded.
    is_deferred: bool,
    jump_stack: Vec<JumpOrigin>,
}

impl SelectionTracker {
    pub fn new() -> SelectionTracker {
        SelectionTracker {
            selection: Selection::Nothing,
            scrolls_panes: true,
            is_deferred: false,
            jump_stack: Vec::new(),
        }
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    pub fn is_finding(&self) -> bool {
        matches!(self.selection, Selection::Finding(_))
    }

    pub fn scrolls_panes(&self) -> bool {
        self.scrolls_panes
    }

    pub fn enable_scrolling(&mut self) {
        self.scrolls_panes = true;
    }

    pub fn select(&mut self, selection: Selection) {
        (self.selection, self.scrolls_panes) = (selection, true);
    }

    /// Selects without scrolling the panes, unless something is selected already.
    pub fn select_by_default(&mut self, selection: Selection) {
        if self.selection == Selection::Nothing {
            self.selection = selection;
        }
    }

    /// Selects the cursor row of `pane`, now or once it has loaded.
    pub fn select_cursor_row(&mut self, pane: &Pane) {
        self.is_deferred = true;
        self.resolve_deferred(pane);
    }

    pub fn resolve_deferred(&mut self, active_pane: &Pane) {
        if active_pane.is_loaded() && std::mem::take(&mut self.is_deferred) {
            self.selection = active_pane.get_selection(None);
        }
    }

    /// Discards everything that refers to the previous build. A selected row is selected again once it has loaded.
    pub fn switch_build(&mut self) {
        let is_deferred = !matches!(self.selection, Selection::Finding(_) | Selection::Nothing);
        *self = SelectionTracker { scrolls_panes: false, is_deferred, ..SelectionTracker::new() };
    }

    /// Keeps the selection in another compilation of the same code, whose passes have other IDs.
    pub fn translate_passes(&mut self, translate: impl Fn(PassId) -> Option<PassId>) {
        if let Selection::Item(item, token) = self.selection {
            let translated = translate(item.pass).map(|pass| Selection::Item(ItemRef { pass, ..item }, token));
            self.selection = translated.unwrap_or(Selection::Nothing);
        }
        self.scrolls_panes = false;
        self.jump_stack.clear();
    }

    pub fn push_origin(&mut self, pane: &Pane) {
        self.jump_stack.push(JumpOrigin {
            pane: pane.id(),
            content: pane.content().clone(),
            selection: pane.get_selection(pane.find_original_token()),
            row: pane.cursor_row(),
            document: Arc::downgrade(pane.document()),
        });
    }

    pub fn pop_origin(&mut self) -> Option<JumpOrigin> {
        self.jump_stack.pop()
    }
}
