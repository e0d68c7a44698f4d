//! The viewer's result of a search across passes: where the matches appear, change in number and disappear.

use itertools::Itertools;

use super::pattern::CodePattern;
use super::summary::{MatchSummaries, find_next_code_pass};
use crate::arith::BinaryOp;
use crate::database::{Function, ItemRef, PassId};
use crate::session::document::{Document, DocumentBuilder, RowChange, RowTarget};
use crate::session::facade::Session;
use crate::session::function_list::format_short_label;
use crate::session::render::DisplayOptions;
use crate::session::search::{ignores_case, to_lenient_pattern};

/// The most matches that are quoted for one pass.
const MAX_QUOTED_COUNT: usize = 4;
/// A shorter query is not taken for the name of an operator.
const MIN_OPERATOR_NAME_BYTES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrepScope {
    Function,
    Build,
}

impl Session {
    /// Returns the document, and the row of the first match.
    pub fn build_grep_document(
        &self,
        function: &Function,
        query: &str,
        scope: GrepScope,
        display: DisplayOptions,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<(Document, usize), String> {
        let operators = find_operator_spellings(query);
        let alternatives = operators.iter().map(|symbol| format!("| {} ", regex::escape(symbol))).join("");
        let pattern = CodePattern::new(&(to_lenient_pattern(query) + &alternatives), ignores_case(query))
            .map_err(|error| format!("cannot search for {query}: {error}"))?;
        let check_cancellation = || if is_cancelled() { Err(String::new()) } else { Ok(()) };
        let (passes, mut found) = (function.unit().iter_pipeline().collect_vec(), Vec::new());
        Session::grep_function(function, &passes, &pattern, |matches| {
            found.push(PassMatches { pass: matches.pass(), count: matches.items.len() });
            check_cancellation()
        })?;
        let mut others = MatchSummaries::default();
        if scope == GrepScope::Build {
            let dumps = self.units().iter().flat_map(|unit| unit.iter_pipeline().map(move |pass| (unit, pass)));
            Session::grep_dumps(&dumps.collect_vec(), &pattern, |matches| {
                matches.iter().filter(|it| it.function() != function).for_each(|it| others.add_matches(it));
                check_cancellation()
            })?;
        }
        if found.is_empty() && others.as_slice().is_empty() {
            let hint = if scope == GrepScope::Build { "" } else { "; S and then tab searches every function" };
            return Err(format!("no pass has a match for {query}{hint}"));
        }
        let mut builder = DocumentBuilder::new(&format!("Passes that match {query}"));
        if !operators.is_empty() {
            builder.push_note(&format!("Also matching {}, as GENERIC and GIMPLE spell it.", operators.join(" and ")));
        }
        push_changes(&mut builder, function, &pattern, &found);
        self.push_summaries(&mut builder, &pattern, &others);
        let mut document = builder.build(display);
        document.status = "enter: go there".into();
        let first_row = (0..document.len()).find(|&row| document.get_target(row).is_some());
        Ok((document, first_row.unwrap_or(0)))
    }

    fn push_summaries(&self, builder: &mut DocumentBuilder, pattern: &CodePattern, summaries: &MatchSummaries) {
        if !summaries.as_slice().is_empty() {
            builder.push_heading("Other functions");
        }
        for summary in summaries.as_slice() {
            let (function, unit) = (&summary.function, summary.function.unit());
            let [first, last] = [summary.first_pass, summary.last_pass].map(|pass| unit.format_pass_label(pass));
            let suffix = if self.units().len() > 1 { format!(", in {}", unit.name()) } else { String::new() };
            builder.push_entry(&format_short_label(function), &format!("from {first} to {last}{suffix}"));
            if let Some(item) = summary.find_first_item(pattern) {
                builder.set_target(RowTarget { function: Some(function.clone()), item });
            }
        }
    }
}

/// Returns the symbols of the operators whose tree code contains `query`, such as `r<<` for `rotate`.
fn find_operator_spellings(query: &str) -> Vec<&'static str> {
    let name = query.to_lowercase();
    let is_named = |code: &str| {
        name.len() >= MIN_OPERATOR_NAME_BYTES && code.trim_suffix("_expr").ends_with(name.trim_suffix("_expr"))
    };
    let spellings = BinaryOp::SPELLINGS.iter().filter(|(_, symbol, code)| is_named(code) && !symbol.ends_with("_EXPR"));
    spellings.map(|&(_, symbol, _)| symbol).collect()
}

/// The number of matches at one pass.
struct PassMatches {
    pass: PassId,
    count: usize,
}

impl PassMatches {
    fn push_rows(&self, builder: &mut DocumentBuilder, function: &Function, pattern: &CodePattern, change: RowChange) {
        let Some(dump) = function.get_dump(self.pass) else { return };
        for (item_id, _) in pattern.iter_items(&dump).take(MAX_QUOTED_COUNT) {
            builder.push_item(function, ItemRef { pass: self.pass, item_id }, change);
        }
        if self.count > MAX_QUOTED_COUNT {
            builder.push_note(&format!("  and {} more", self.count - MAX_QUOTED_COUNT));
        }
    }
}

/// Lists each pass at which the number of matches or the level changes. `found` is in pass order.
fn push_changes(builder: &mut DocumentBuilder, function: &Function, pattern: &CodePattern, found: &[PassMatches]) {
    let (unit, mut previous) = (function.unit(), None::<&PassMatches>);
    let format_heading =
        |pass: PassId, event: &str| format!("{}  ({})  {event}", unit.pass(pass).name, unit.pass(pass).level);
    for (index, current) in found.iter().enumerate() {
        let event = match previous {
            None if index == 0 => Some(("first appears".to_owned(), RowChange::Added)),
            None => Some(("appears again".to_owned(), RowChange::Added)),
            Some(previous) if previous.count != current.count => {
                Some((format!("matches: {} → {}", previous.count, current.count), RowChange::Same))
            }
            Some(previous) => (unit.pass(previous.pass).level != unit.pass(current.pass).level)
                .then(|| ("remains".to_owned(), RowChange::Same)),
        };
        if let Some((event, change)) = event {
            builder.push_heading(&format_heading(current.pass, &event));
            current.push_rows(builder, function, pattern, change);
        }
        let next_match = found.get(index + 1).map(|next| next.pass);
        let is_adjacent = unit.iter_pipeline().find(|&pass| pass > current.pass) == next_match;
        let next_pass =
            if is_adjacent { next_match } else { find_next_code_pass(function, current.pass).or(next_match) };
        previous = (next_pass == next_match).then_some(current);
        match next_pass {
            Some(pass) if next_pass != next_match => {
                builder.push_heading(&format_heading(pass, "disappears"));
                current.push_rows(builder, function, pattern, RowChange::Removed);
            }
            Some(_) => {}
            None => {
                builder.push_line("");
                builder.push_note(&format!(
                    "The last match is at {}, and no later pass removes it.",
                    unit.pass(current.pass).name
                ));
            }
        }
    }
}
