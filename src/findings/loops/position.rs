//! Identifies the source loop of a verdict. GCC locates a loop that has several exits by the first statement of its
//! header, which may be any line of the body or of an inlined function.

use itertools::Itertools;

use crate::database::ItemRef;
use crate::findings::context::DetectorContext;
use crate::findings::facts::LoopPosition;
use crate::findings::statements::{find_exit_test, iter_exit_branches, read_source_token};
use crate::ir::{Body, Loop};
use crate::text::Location;

/// `body` precedes the pass that reported a loop at `location`.
pub fn find_loop_position(context: &DetectorContext, body: Option<&Body>, location: &Location) -> LoopPosition {
    let is_loop_line = |location: &Location| {
        let source = context.function.unit().find_source(&location.file)?;
        source.get_line(location.line).map(has_loop_keyword)
    };
    let find_loop_line = |body: &Body| {
        let lines = find_loops_at(body, location).into_iter().map(|natural_loop| {
            // The test before the first iteration of an inner loop may leave this loop too.
            let is_inner = |it: &&Loop| it.depth > natural_loop.depth && natural_loop.blocks.contains(&it.header);
            let inner_loops = body.loops().loops().iter().filter(is_inner);
            let inner_exits = inner_loops.flat_map(|it| list_own_exits(body, it)).collect_vec();
            let exits = list_own_exits(body, natural_loop).into_iter();
            let conditions = exits.filter(|it| is_loop_line(it) == Some(true) && !inner_exits.contains(it));
            conditions.map(|exit| Location { column: None, ..exit }).all_equal_value().ok()
        });
        lines.into_iter().all_equal_value().ok()?
    };
    match body.and_then(find_loop_line) {
        Some(line) if line.is_same_line(location) => LoopPosition::SameLine,
        Some(line) if line.file == location.file => LoopPosition::OtherLine(line.line),
        Some(line) => LoopPosition::OtherFile(line),
        None if body.is_some_and(|body| is_at_function_name(context, body, location)) => LoopPosition::InFunction,
        None if is_loop_line(location) == Some(false) => LoopPosition::Enclosing,
        None => LoopPosition::SameLine,
    }
}

/// GCC reports a loop that has no located statement at the name of its function.
fn is_at_function_name(context: &DetectorContext, body: &Body, location: &Location) -> bool {
    // A recursive call has the same token.
    read_source_token(context, location) == Some(context.function.bare_name())
        && find_loops_at(body, location).is_empty()
}

/// Returns the exit test of each copy of the loop at `location`. Empty if different loops could be meant.
pub fn find_exit_tests_at(body: &Body, location: &Location) -> Vec<ItemRef> {
    let tests = find_loops_at(body, location)
        .into_iter()
        .filter_map(|natural_loop| find_exit_test(body, natural_loop))
        .collect_vec();
    let is_one_loop = tests.iter().map(|&item_id| body.get_location(item_id)).all_equal();
    tests.into_iter().filter(|_| is_one_loop).map(|item_id| body.to_item_ref(item_id)).collect()
}

/// Returns the loops that GCC may report at `location`. An exit test decides, because the header of a loop may hold a
/// copy of an inner loop's.
fn find_loops_at<'b>(body: &'b Body, location: &Location) -> Vec<&'b Loop> {
    let loops = body.loops().loops().iter();
    let exiting = loops.clone().filter(|it| list_own_exits(body, it).contains(location)).collect_vec();
    let starts_there = |natural_loop: &&Loop| {
        body.cfg()[natural_loop.header].item_ids.clone().filter_map(|it| body.get_location(it)).contains(location)
    };
    if exiting.is_empty() { loops.filter(starts_there).collect() } else { exiting }
}

/// The locations of the branches that leave `natural_loop` and are not in an inner loop.
fn list_own_exits(body: &Body, natural_loop: &Loop) -> Vec<Location> {
    let is_own = |&item_id: &usize| {
        body.cfg().find_block(item_id).is_some_and(|block| body.loops().get_depth(block) == natural_loop.depth)
    };
    iter_exit_branches(body, natural_loop).filter(is_own).filter_map(|item_id| body.get_location(item_id)).collect()
}

/// Whether `line` has `for (` or `while (` before any comment.
fn has_loop_keyword(line: &str) -> bool {
    let code = ["/*", "//"].into_iter().fold(line, |code, start| code.split(start).next().unwrap_or(code));
    code.match_indices('(').any(|(offset, _)| {
        let mut words = code[..offset].trim_end().rsplit(|it: char| !it.is_alphanumeric() && it != '_');
        matches!(words.next(), Some("for" | "while"))
    })
}
