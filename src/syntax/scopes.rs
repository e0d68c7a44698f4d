//! The blocks and `try` statements of GIMPLE before the `eh` pass, pretty or raw.

use std::ops::Range;

use super::function_dump::FunctionDump;
use super::item::ItemKind;

/// Each range runs from the item that opens a block to the one that closes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TryRegion {
    pub body: Range<usize>,
    pub handler: Range<usize>,
    /// Whether the handler runs on every exit from the body, and not only on an exception.
    pub is_finally: bool,
}

/// The items of each block, inner blocks first.
pub fn find_scopes(dump: &FunctionDump) -> Vec<Range<usize>> {
    let (mut scopes, mut openings) = (Vec::new(), Vec::new());
    for item_id in dump.iter_item_ids(ItemKind::Structure) {
        let text = dump.get_text(item_id);
        if text.starts_with(['}', '>']) {
            let closed = openings.drain(openings.len().saturating_sub(text.matches(['}', '>']).count())..);
            scopes.extend(closed.rev().map(|start| start..item_id));
        } else if text.ends_with('{') || text.contains(" <") && !text.ends_with('>') {
            openings.push(item_id);
        }
    }
    scopes
}

/// Inner statements come first.
pub fn find_try_regions(dump: &FunctionDump) -> Vec<TryRegion> {
    let scopes = find_scopes(dump);
    let find_region = |handler: &Range<usize>| {
        let is_raw = dump.get_text(handler.start) == "CLEANUP <";
        let keyword = if is_raw { handler.start } else { handler.start.checked_sub(1)? };
        let body = &scopes[scopes.binary_search_by_key(&keyword.checked_sub(1)?, |scope| scope.end).ok()?];
        let is_finally = match dump.get_text(keyword) {
            _ if is_raw => dump.get_text(body.start.checked_sub(1)?).contains("GIMPLE_TRY_FINALLY"),
            "finally" => true,
            "catch" => false,
            _ => return None,
        };
        Some(TryRegion { body: body.clone(), handler: handler.clone(), is_finally })
    };
    scopes.iter().filter_map(find_region).collect()
}
