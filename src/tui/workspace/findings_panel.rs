//! The list of findings, with the explanation of the current one.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};
use strum::VariantArray;

use crate::session::overview::{FindingSummary, is_header_finding};
use crate::session::selection::group_findings_by_pass;
use crate::session::{
    CheckResult, ExecutionTrace, Finding, Kind, PassId, render_check_note, render_derivation, render_summary,
};
use crate::tui::finding_list::FindingList;
use crate::tui::jobs::{AnalysisOutput, FunctionContext, JobKind, JobOutput, Scheduler};
use crate::tui::widgets::geometry::{center_window, get_body_area, get_row_area};
use crate::tui::widgets::text::{TitleBar, draw_justified, draw_line, draw_paragraph, render_cursor_sign, style_text};
use crate::tui::widgets::theme;

/// From this width the explanation is beside the list instead of below it.
const MIN_WIDTH_FOR_TWO_COLUMNS: u16 = 120;
/// The columns of the title that its name and position need.
const TITLE_WIDTH: usize = 22;
const VERDICT_WIDTH: usize = 11;
const PREVIEW_MESSAGE: &str = "the findings and the timeline follow once GCC has dumped the other passes";

/// Which finding to select once the findings have been detected.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PendingFinding {
    /// The user has started to navigate, so the panes must not move.
    None,
    Default,
    Index(usize),
    /// The finding that was current before a rebuild: its kind, and its ordinal among those of that kind.
    Ordinal(Kind, usize),
}

pub struct FindingsPanel {
    list: FindingList,
    baseline_list: FindingList,
    pending: PendingFinding,
    area: Rect,
}

/// The state of other components that the panel displays.
pub struct PanelInputs<'a> {
    pub has_focus: bool,
    /// Whether the findings wait for the dumps of the other passes.
    pub is_preview: bool,
    /// Whether the baseline build's findings replace the explanation.
    pub shows_baseline: bool,
    /// Whether `char` is signed in each build, if they disagree.
    pub signed_chars: Option<[bool; 2]>,
    pub trace: Option<&'a ExecutionTrace>,
}

struct PanelLayout {
    list_area: Rect,
    detail_area: Rect,
    /// A range of [`FindingList::listed_indices`].
    visible_range: Range<usize>,
}

impl FindingsPanel {
    pub fn new(filter: Option<Kind>, pending: PendingFinding) -> FindingsPanel {
        let (list, baseline_list) = (FindingList::new(filter), FindingList::new(filter));
        FindingsPanel { list, baseline_list, pending, area: Rect::ZERO }
    }

    /// Discards the findings, and arranges for the same one to be current in the new build.
    pub fn switch_build(&mut self) {
        let ordinal = self.list.current_index().zip(self.list.get_current()).map(|(index, current)| {
            let earlier = self.list.as_slice()[..index].iter().filter(|finding| finding.kind() == current.kind());
            PendingFinding::Ordinal(current.kind(), earlier.count())
        });
        *self = FindingsPanel::new(self.list.filter(), ordinal.unwrap_or(self.pending));
    }

    pub fn list(&self) -> &FindingList {
        &self.list
    }

    pub fn baseline_list(&self) -> &FindingList {
        &self.baseline_list
    }

    pub fn area(&self) -> Rect {
        self.area
    }

    pub fn set_area(&mut self, area: Rect) {
        self.area = area;
    }

    pub fn set_current_index(&mut self, index: Option<usize>) {
        self.list.set_current_index(index);
    }

    pub fn cancel_default_selection(&mut self) {
        if self.pending == PendingFinding::Default {
            self.pending = PendingFinding::None;
        }
    }

    pub fn cycle_filter(&mut self) {
        let filter = Kind::VARIANTS.iter().copied().find(|&kind| Some(kind) > self.list.filter());
        self.list.set_filter(filter);
        self.baseline_list.set_filter(filter);
    }

    pub fn request_findings(FunctionContext { session, function }: FunctionContext, scheduler: &mut Scheduler) {
        scheduler.submit_once(JobKind::Findings, (), move |_| {
            let findings = session.detect_findings_with_cached_links(&function);
            let by_pass = group_findings_by_pass(function.unit(), &findings);
            JobOutput::Analysis(AnalysisOutput::Findings(findings, by_pass))
        });
    }

    pub fn request_baseline_findings(context: FunctionContext, scheduler: &mut Scheduler) {
        scheduler.submit_once(JobKind::BaselineFindings, (), move |_| {
            let findings = context.session.detect_findings_with_cached_links(&context.function);
            JobOutput::Analysis(AnalysisOutput::BaselineFindings(findings))
        });
    }

    /// Returns the pending request, and the index of the finding that it resolves to.
    pub fn load_findings(
        &mut self,
        findings: Arc<[Finding]>,
        by_pass: HashMap<PassId, Vec<usize>>,
    ) -> (PendingFinding, Option<usize>) {
        self.list.load(findings.clone(), by_pass);
        // A refuted finding comes first, and then the kinds with the most detailed explanations.
        let get_priority = |&index: &usize| {
            (findings[index].is_refuted(), !is_header_finding(&findings[index]), findings[index].kind())
        };
        let best = self.list.listed_indices().iter().copied().rev().max_by_key(get_priority);
        let pending = std::mem::replace(&mut self.pending, PendingFinding::None);
        let requested = match pending {
            PendingFinding::Index(index) => Some(index).filter(|&index| index < findings.len()),
            PendingFinding::Ordinal(kind, ordinal) if best.is_some_and(|best| !findings[best].is_refuted()) => {
                findings.iter().positions(|finding| finding.kind() == kind).nth(ordinal)
            }
            _ => None,
        };
        (pending, requested.or(best))
    }

    pub fn load_baseline_findings(&mut self, findings: Arc<[Finding]>) {
        self.baseline_list.load(findings, HashMap::new());
    }

    pub fn describe_empty_list(&self) -> String {
        match (self.list.findings(), self.list.filter()) {
            (None, _) => "detecting findings".into(),
            (_, Some(kind)) => format!("no {kind} in this function; x shows another kind, F the whole unit"),
            (_, None) => "no findings in this function; F lists those of the unit".into(),
        }
    }

    fn compute_layout(&self, inputs: &PanelInputs) -> PanelLayout {
        let (area, indices) = (get_body_area(self.area), self.list.listed_indices());
        let [list_area, detail_area] = if inputs.shows_baseline {
            Layout::horizontal([Constraint::Fill(1); 2]).spacing(1).areas(area)
        } else if area.width >= MIN_WIDTH_FOR_TWO_COLUMNS {
            Layout::horizontal([Constraint::Length(60), Constraint::Fill(1)]).spacing(2).areas(area)
        } else {
            let row_count = (area.height as usize * 2 / 5).max(1).min(indices.len()) as u16;
            let [top, bottom] = Layout::vertical([Constraint::Length(row_count), Constraint::Fill(1)]).areas(area);
            [top, bottom.inner(Margin::new(3, 0))]
        };
        let position = self.list.find_current_position().unwrap_or(0);
        let visible_range = center_window(position, indices.len(), list_area.height as usize);
        PanelLayout { list_area, detail_area, visible_range }
    }

    pub fn find_finding_at(&self, position: Position, inputs: &PanelInputs) -> Option<usize> {
        let PanelLayout { list_area, visible_range, .. } = self.compute_layout(inputs);
        let line = list_area.contains(position).then(|| (position.y - list_area.y) as usize)?;
        self.list.listed_indices()[visible_range].get(line).copied()
    }

    pub fn draw(&self, inputs: &PanelInputs, buffer: &mut Buffer) {
        if self.area.is_empty() {
            return;
        }
        let PanelLayout { list_area, detail_area, visible_range } = self.compute_layout(inputs);
        let (indices, position) = (self.list.listed_indices(), self.list.find_current_position());
        let position = position.map_or_default(|position| format!("{}/{}", position + 1, indices.len()));
        let filter = self.list.filter().map(|kind| style_text(format!(" only {kind} "), theme::get_kind_sign(kind).1));
        let details = filter.map_or_else(|| self.render_legend(), |filter| vec![filter]);
        TitleBar { name: "Findings", details, position, has_focus: inputs.has_focus }.draw(self.area, buffer);
        for (&index, area) in indices[visible_range].iter().zip(list_area.rows()) {
            draw_finding(&self.list.as_slice()[index], Some(index) == self.list.current_index(), area, buffer);
        }
        match self.list.get_current() {
            _ if inputs.shows_baseline => {
                self.draw_baseline_list(detail_area, buffer);
                let sides = inputs.signed_chars.into_iter().flatten().zip([list_area, detail_area]);
                sides.for_each(|(is_signed, area)| draw_char_signedness(is_signed, area, buffer));
            }
            Some(finding) => draw_explanation(render_explanation(finding, inputs.trace), detail_area, buffer),
            None if indices.is_empty() => {
                let text = if inputs.is_preview { PREVIEW_MESSAGE.into() } else { self.describe_empty_list() };
                let message = style_text(format!("  {text}"), theme::FAINT);
                draw_line(message, get_body_area(self.area), buffer);
            }
            None => {}
        }
    }

    /// The meaning of each gutter letter that the function has, as far as the title has room.
    fn render_legend(&self) -> Vec<Span<'static>> {
        let mut free_width = (self.area.width as usize).saturating_sub(TITLE_WIDTH);
        let entries = self.list.kinds().iter().map(|&kind| {
            let (sign, style) = theme::get_kind_sign(kind);
            [style_text(format!(" {sign}"), style), style_text(format!(" {kind} "), theme::FAINT)]
        });
        let fitting = entries.take_while(|entry| {
            free_width.checked_sub(entry.iter().map(Span::width).sum()).map(|rest| free_width = rest).is_some()
        });
        fitting.flatten().collect()
    }

    /// The list is scrolled to the source line of the current finding.
    fn draw_baseline_list(&self, area: Rect, buffer: &mut Buffer) {
        let get_line = |finding: &Finding| finding.location.as_ref().map(|location| location.line);
        let (list, line) = (&self.baseline_list, self.list.get_current().and_then(get_line).unwrap_or(0));
        let findings: Vec<&Finding> = list.listed_indices().iter().map(|&index| &list.as_slice()[index]).collect();
        let position = findings.iter().position(|finding| get_line(finding) >= Some(line)).unwrap_or(0);
        let visible = &findings[center_window(position, findings.len(), area.height as usize)];
        visible.iter().zip(area.rows()).for_each(|(finding, area)| draw_finding(finding, false, area, buffer));
    }
}

/// If `lines` do not fit, the last row ends with the key that shows them all.
fn draw_explanation(lines: Vec<Line<'static>>, area: Rect, buffer: &mut Buffer) {
    // The first row that does not fit may be blank.
    let mut scratch = Buffer::empty(Rect { height: area.height + 2, ..area });
    draw_paragraph(lines, scratch.area, &mut scratch);
    let overflow = scratch.content.split_off(area.area() as usize);
    for (position, cell) in area.positions().zip(scratch.content) {
        if let Some(target) = buffer.cell_mut(position) {
            *target = cell;
        }
    }
    if overflow.iter().any(|cell| cell.symbol() != " ") {
        let marker = Line::from(vec![
            style_text(" … press ", theme::FAINT),
            style_text("i", theme::KEY),
            style_text(" for more", theme::FAINT),
        ]);
        let (last_row, width) = (get_row_area(area, (area.height as usize).saturating_sub(1)), marker.width() as u16);
        let mut columns = (last_row.left()..=last_row.right().saturating_sub(width)).rev();
        let word_end = columns.find(|&x| buffer.cell((x, last_row.y)).is_some_and(|cell| cell.symbol() == " "));
        let x = word_end.unwrap_or(last_row.x);
        let marker_area = Rect { x, width: last_row.right() - x, ..last_row };
        Clear.render(marker_area, buffer);
        draw_line(marker, marker_area, buffer);
    }
}

/// Overwrites the last row of `area`.
fn draw_char_signedness(is_signed: bool, area: Rect, buffer: &mut Buffer) {
    let text = if is_signed { "   plain char is signed here" } else { "   plain char is unsigned here" };
    let last_row = get_row_area(area, (area.height as usize).saturating_sub(1));
    draw_line(style_text(format!("{text:0$}", area.width as usize), theme::WARNING), last_row, buffer);
}

fn draw_finding(finding: &Finding, is_current: bool, area: Rect, buffer: &mut Buffer) {
    let (summary, (sign, sign_style)) = (FindingSummary::from_finding(finding), theme::get_finding_sign(finding));
    let left = vec![
        render_cursor_sign(is_current),
        style_text(format!("{sign} "), sign_style),
        style_text(format!("{:7} ", summary.position), theme::FAINT),
        style_text(&summary.title, if is_current { theme::STRONG } else { theme::PLAIN }),
    ];
    let verdict = finding.check().map_or_default(render_verdict);
    let padding = " ".repeat(VERDICT_WIDTH.saturating_sub(verdict.width()));
    let pass = style_text(format!("{}{padding}", finding.pass), theme::FAINT);
    let pass_fits = left.iter().chain([&pass, &verdict]).map(Span::width).sum::<usize>() < area.width as usize;
    draw_justified(left.into(), Line::from_iter(pass_fits.then_some(pass).into_iter().chain([verdict])), area, buffer);
}

fn render_verdict(check: &CheckResult) -> Span<'static> {
    match check {
        CheckResult::Proved | CheckResult::Tested => style_text(format!("{check} ✓ "), theme::SUCCESS),
        CheckResult::Refuted { .. } => style_text("refuted ✗ ", theme::FAILURE),
        CheckResult::Unchecked { .. } => style_text("unchecked ", theme::FAINT),
    }
}

fn render_explanation(finding: &Finding, trace: Option<&ExecutionTrace>) -> Vec<Line<'static>> {
    let inferred = (!finding.is_recorded).then(|| style_text(" (inferred)", theme::FAINT));
    let mut lines =
        vec![Line::from_iter([style_text(render_summary(finding), theme::PLAIN)].into_iter().chain(inferred))];
    lines.extend(render_derivation(finding).iter().map(|line| style_text(line, theme::FAINT).into()));
    match finding.check().and_then(render_check_note) {
        Some(note) if finding.is_refuted() => lines.insert(0, style_text(note, theme::FAILURE).into()),
        note => lines.extend(note.map(|note| style_text(note, theme::FAINT).into())),
    }
    lines.extend(trace.map(|ExecutionTrace { inputs, .. }| {
        let values = inputs.iter().map(|input| format!("{} = {}", input.name, input.ty.format_decimal(input.pattern)));
        let text = format!(" to step through it{}{}", if inputs.is_empty() { "" } else { " on " }, values.format(", "));
        Line::from(vec![
            style_text("press ", theme::FAINT),
            style_text("s", theme::KEY),
            style_text(text, theme::FAINT),
        ])
    }));
    lines
}
