//! The jobs that single keys start: jumps, searches, and documents for the overlay.

use std::sync::Arc;

use crate::session::document::{Document, JumpTarget};
use crate::session::search::SearchPattern;
use crate::text::Span;
use crate::tui::actions::Direction;
use crate::tui::jobs::{JobKind, JobOutput, Scheduler};
use crate::tui::page::CursorSnapshot;

pub fn request_jump(
    cursor: CursorSnapshot,
    find_target: impl FnOnce(&Document, usize, Option<Span>) -> Result<JumpTarget, String> + Send + 'static,
    scheduler: &mut Scheduler,
) {
    scheduler.submit(JobKind::Command, move |_| match find_target(&cursor.document, cursor.row, cursor.token) {
        Ok(target) => JobOutput::Jump(cursor, target),
        Err(message) => JobOutput::Error(message),
    });
}

/// Searches from each of `cursors` in turn, until one document has a match.
pub fn request_search(text: String, cursors: Vec<CursorSnapshot>, direction: Direction, scheduler: &mut Scheduler) {
    scheduler.submit(JobKind::Command, move |is_cancelled| {
        let (pattern, is_forward) = (SearchPattern::new(&text), direction == Direction::Forward);
        let first_match = cursors.into_iter().find_map(|cursor| {
            let target = pattern.find_next(&cursor.document, (cursor.row, cursor.token), is_forward, is_cancelled)?;
            Some(JobOutput::Jump(cursor, target))
        });
        first_match.unwrap_or_else(|| JobOutput::Error(format!("not found: {text}")))
    });
}

/// `build_document` returns the document and the row for its cursor. Its argument tells whether it is cancelled.
pub fn request_overlay(
    scheduler: &mut Scheduler,
    build_document: impl FnOnce(&dyn Fn() -> bool) -> Result<(Document, usize), String> + Send + 'static,
) {
    scheduler.submit(JobKind::Command, |is_cancelled| match build_document(is_cancelled) {
        Ok((document, row)) => JobOutput::Overlay(Arc::new(document), row),
        Err(message) => JobOutput::Error(message),
    });
}
