//! The output of `grep`.

use std::io;

use serde::Serialize;

use super::output::{Output, TextStyle};
use super::table::{compute_column_width, pad_cell};
use crate::session::grep::{CodePattern, MatchSummary, SectionMatches};
use crate::session::{Function, Level, PassId};

#[derive(Serialize)]
struct MatchRecord<'a> {
    unit: &'a str,
    function: &'a str,
    pass: &'a str,
    level: Level,
    dump: &'a str,
    line: u32,
    text: &'a str,
}

#[derive(Serialize)]
struct SummaryRecord<'a> {
    unit: &'a str,
    function: &'a str,
    first_pass: &'a str,
    last_pass: &'a str,
    /// The first pass after `last_pass` that has code for the function.
    gone_in: Option<&'a str>,
}

pub struct GrepReport<'a> {
    pub pattern: &'a CodePattern,
    pub is_json: bool,
    pub shows_unit: bool,
}

impl GrepReport<'_> {
    fn format_function(&self, function: &Function) -> String {
        if self.shows_unit { format!("{}:{}", function.unit().name(), function.name()) } else { function.name().into() }
    }

    pub fn print_matches(&self, out: &mut Output, matches: &SectionMatches) -> io::Result<()> {
        let (function, unit) = (matches.function(), matches.function().unit());
        if self.is_json {
            let pass = unit.pass(matches.pass());
            return matches.items.iter().zip(matches.find_lines()).try_for_each(|(item, line)| {
                out.write_json(&MatchRecord {
                    unit: unit.name(),
                    function: function.name(),
                    pass: &pass.name,
                    level: pass.level,
                    dump: &pass.path,
                    line,
                    text: &item.text,
                })
            });
        }
        let (name, pass) =
            (pad_cell(&self.format_function(function), 0), pad_cell(&unit.format_pass_label(matches.pass()), 12));
        for item in &matches.items {
            out.write_styled(TextStyle::Name, &name)?;
            out.write_styled(TextStyle::Heading, &pass)?;
            let mut offset = 0;
            for span in if out.has_color { self.pattern.find_spans(&item.text) } else { Vec::new() } {
                out.write_plain(&item.text[offset..span.start as usize])?;
                out.write_styled(TextStyle::AddedWords, &item.text[span.range()])?;
                offset = span.end as usize;
            }
            out.write_line(&[(TextStyle::Plain, &item.text[offset..])])?;
        }
        out.flush_if_terminal()
    }

    pub fn print_summaries(&self, out: &mut Output, summaries: &[MatchSummary]) -> io::Result<()> {
        let width = compute_column_width(summaries.iter().map(|summary| self.format_function(&summary.function)));
        summaries.iter().try_for_each(|summary| {
            let (unit, gone_in) = (summary.function.unit(), summary.find_removing_pass());
            let passes = [summary.first_pass, summary.last_pass];
            if self.is_json {
                let get_name = |pass: PassId| unit.pass(pass).name.as_str();
                let ([first_pass, last_pass], gone_in) = (passes.map(get_name), gone_in.map(get_name));
                let (unit, function) = (unit.name(), summary.function.name());
                return out.write_json(&SummaryRecord { unit, function, first_pass, last_pass, gone_in });
            }
            let [first, last] = passes.map(|pass| unit.format_pass_label(pass));
            out.write_line(&[
                (TextStyle::Name, &pad_cell(&self.format_function(&summary.function), width)),
                (TextStyle::Plain, &format!("from {first} to {last}")),
                (TextStyle::Dim, &gone_in.map_or_default(|pass| format!("; gone in {}", unit.format_pass_label(pass)))),
            ])
        })
    }
}
