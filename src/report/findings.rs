//! One function's findings, as text or as JSON.

use std::io;

use itertools::Itertools;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::table::{compute_column_width, pad_cell, truncate_text};
use super::{Output, TextStyle};
use crate::session::render::{DisplayOptions, render_item};
use crate::session::{
    CheckResult, Finding, FindingDetail, Function, ItemRef, Level, Site, render_check_note, render_derivation,
    render_role, render_summary, render_title, render_unchecked_reason,
};
use crate::text::Location;

const INDENT: &str = "      ";
/// The limit applies to text only. JSON has every site.
const MAX_SITES: usize = 16;
const MAX_LINE_WIDTH: usize = 200;

/// Holds all text from the dumps, so that worker threads read it and printing reads no dump.
pub struct FindingsReport {
    function: Function,
    findings: Vec<(Finding, Vec<DumpLocation>)>,
    is_json: bool,
}

/// The position and the text of a site.
#[derive(Serialize)]
struct DumpLocation {
    level: Level,
    dump: String,
    line: u32,
    #[serde(skip)]
    pass: String,
    #[serde(skip)]
    code: String,
    #[serde(skip)]
    role: Option<String>,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    #[serde(flatten)]
    detail: &'a FindingDetail,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    unit: &'a str,
    function: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    column: Option<u32>,
    pass: &'a str,
    summary: String,
    certainty: &'a str,
    survives: Option<bool>,
    removed_in: Option<&'a str>,
    sites: &'a [DumpLocation],
}

impl FindingsReport {
    pub fn new(function: &Function, findings: Vec<Finding>, is_json: bool) -> FindingsReport {
        // Sites are visited in pass order, so that a dump that exceeds the cache is read once.
        let mut dump_locations = findings.iter().map(|_| Vec::new()).collect_vec();
        let sites = findings.iter().enumerate().flat_map(|(index, finding)| {
            finding.sites.iter().unique_by(|site| site.item).enumerate().map(move |(order, site)| (index, order, site))
        });
        for (index, order, site) in sites.sorted_by_key(|(.., site)| site.item.pass) {
            dump_locations[index].push((order, locate_site(function, site, is_json)));
        }
        let attach_dump_locations = |(finding, dump_locations): (Finding, Vec<(usize, DumpLocation)>)| {
            let sites = dump_locations
                .into_iter()
                .sorted_by_key(|&(order, _)| order)
                .map(|(_, dump_location)| dump_location)
                .collect();
            (finding, sites)
        };
        FindingsReport {
            function: function.clone(),
            findings: findings.into_iter().zip(dump_locations).map(attach_dump_locations).collect(),
            is_json,
        }
    }

    pub fn print(&self, out: &mut Output) -> io::Result<()> {
        if self.is_json {
            return self.findings.iter().try_for_each(|(finding, sites)| out.write_json(&self.to_json(finding, sites)));
        }
        if !self.findings.is_empty() {
            out.write_line(&[
                (TextStyle::Heading, &self.function.label()),
                (TextStyle::Dim, "  in "),
                (TextStyle::Dim, self.function.unit().name()),
            ])?;
        }
        let mut previous_line = None;
        for (finding, sites) in &self.findings {
            let line = finding.location.as_ref().map(|location| (&location.file, location.line));
            if let Some(location) = finding.location.as_ref().filter(|_| line != previous_line) {
                out.write_line(&[
                    (TextStyle::Dim, &format!("  {}:{}  ", location.file, location.line)),
                    (TextStyle::Plain, &quote_source_line(&self.function, location)),
                ])?;
            } else if line.is_none() && previous_line.is_some() {
                out.write_line(&[(TextStyle::Dim, "  at no known line")])?;
            }
            previous_line = line;
            print_finding(out, finding, sites)?;
        }
        Ok(())
    }

    fn to_json<'a>(&'a self, finding: &'a Finding, sites: &'a [DumpLocation]) -> FindingJson<'a> {
        let location = finding.location.as_ref();
        FindingJson {
            detail: &finding.detail,
            reason: match finding.check() {
                Some(CheckResult::Unchecked { reason }) => Some(render_unchecked_reason(reason)),
                _ => None,
            },
            unit: self.function.unit().name(),
            function: self.function.name(),
            file: location.map(|location| location.file.as_str()),
            line: location.map(|location| location.line),
            column: location.and_then(|location| location.column),
            pass: finding.pass.as_str(),
            summary: render_summary(finding),
            certainty: if finding.is_recorded { "recorded" } else { "inferred" },
            survives: finding.survival.as_bool(),
            removed_in: finding.survival.get_removing_pass().map(|pass| pass.as_str()),
            sites,
        }
    }
}

fn locate_site(function: &Function, site: &Site, is_json: bool) -> DumpLocation {
    let (unit, item) = (function.unit(), site.item);
    DumpLocation {
        level: unit.pass(item.pass).level,
        dump: unit.pass(item.pass).path.clone(),
        line: if is_json { function.find_dump_line(item) } else { 0 },
        pass: if is_json { String::new() } else { unit.format_pass_label(item.pass) },
        code: if is_json { String::new() } else { render_one_line(function, item) },
        role: site.role.map(render_role),
    }
}

/// Empty if the source is unavailable.
pub(super) fn quote_source_line(function: &Function, location: &Location) -> String {
    let source = function.unit().find_source(&location.file);
    truncate_text(
        source.as_ref().and_then(|source| source.get_line(location.line)).unwrap_or_default().trim(),
        MAX_LINE_WIDTH,
    )
}

/// Renders a statement, or an insn with its UID.
pub(super) fn render_one_line(function: &Function, item: ItemRef) -> String {
    let Some(dump) = function.get_dump(item.pass) else { return String::new() };
    let rendered = render_item(&dump, item.item_id, DisplayOptions::default());
    let text = rendered.content.text().split_whitespace().join(" ");
    truncate_text(&rendered.uid.map_or_else(|| text.clone(), |uid| format!("{uid}: {text}")), MAX_LINE_WIDTH)
}

fn print_finding(out: &mut Output, finding: &Finding, sites: &[DumpLocation]) -> io::Result<()> {
    let position = finding.location.as_ref().map(|location| match location.column {
        Some(column) => format!("{}:{column}  ", location.line),
        None => format!("{}  ", location.line),
    });
    let (style, check_label) = match finding.check() {
        Some(check @ CheckResult::Refuted { .. }) => (TextStyle::Failure, format!("  {check} ✗")),
        Some(check @ CheckResult::Unchecked { .. }) => (TextStyle::Dim, format!("  {check}")),
        Some(check) => (TextStyle::Success, format!("  {check} ✓")),
        None => (TextStyle::Plain, String::new()),
    };
    let origin = format!("  ({}{})", finding.pass, if finding.is_recorded { "" } else { ", inferred" });
    let (prefix, kind) = (format!("    {}", position.unwrap_or_default()), format!("{}  ", finding.kind()));
    out.write_line(&[
        (TextStyle::Plain, &prefix),
        (TextStyle::Name, &kind),
        (TextStyle::Heading, &render_title(finding)),
        (TextStyle::Dim, &origin),
        (style, &check_label),
    ])?;
    print_paragraph(out, TextStyle::Plain, &render_summary(finding))?;
    if let Some(note) = finding.check().and_then(render_check_note) {
        print_paragraph(out, style, &note)?;
    }
    for step in render_derivation(finding) {
        out.write_line(&[(TextStyle::Plain, INDENT), (TextStyle::Plain, "  "), (TextStyle::Plain, &step)])?;
    }
    print_sites(out, sites)?;
    out.write_plain("\n")
}

fn print_sites(out: &mut Output, sites: &[DumpLocation]) -> io::Result<()> {
    let listed = &sites[..sites.len().min(MAX_SITES)];
    let pass_width = compute_column_width(listed.iter().map(|site| &site.pass));
    let code_widths = listed.iter().filter(|site| site.role.is_some()).map(|site| site.code.width());
    let code_width = code_widths.filter(|&width| width + pass_width < out.get_width() * 2 / 3).max().unwrap_or(0);
    for site in listed {
        let pass = format!("{INDENT}{}", pad_cell(&site.pass, pass_width));
        match &site.role {
            Some(role) => out.write_line(&[
                (TextStyle::Dim, &pass),
                (TextStyle::Plain, &pad_cell(&site.code, code_width)),
                (TextStyle::Dim, "← "),
                (TextStyle::Dim, role),
            ])?,
            None => out.write_line(&[(TextStyle::Dim, &pass), (TextStyle::Plain, &site.code)])?,
        }
    }
    match sites.len() - listed.len() {
        0 => Ok(()),
        omitted_count => out.write_line(&[(TextStyle::Dim, &format!("{INDENT}and {omitted_count} more"))]),
    }
}

pub(super) fn print_paragraph(out: &mut Output, style: TextStyle, text: &str) -> io::Result<()> {
    let width = out.get_width().saturating_sub(INDENT.len());
    textwrap::wrap(
        text,
        textwrap::Options::new(width).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
    .iter()
    .try_for_each(|line| out.write_line(&[(TextStyle::Plain, INDENT), (style, line)]))
}
