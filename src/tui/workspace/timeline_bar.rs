//! The line that lists the passes that changed the function, and where it differs from the baseline build.

use std::ops::Range;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::verifier::Verifier;
use crate::session::overview::BuildComparison;
use crate::session::{PassId, Session, Timeline, Unit};
use crate::tui::finding_list::FindingList;
use crate::tui::jobs::{AnalysisOutput, FunctionContext, JobKind, JobOutput, Scheduler};
use crate::tui::widgets::text::{draw_justified, style_text};
use crate::tui::widgets::theme;

/// Reserved for the ellipsis at each end.
const MARGIN_WIDTH: usize = 4;

#[derive(Default)]
pub struct TimelineBar {
    timeline: Option<Timeline>,
    /// Why the dumps end before the last pass, if they do.
    notice: Option<String>,
    comparison: Option<BuildComparison>,
    area: Rect,
}

/// The state of other components that the bar displays.
pub struct TimelineInputs<'a> {
    pub unit: &'a Unit,
    pub current_pass: Option<PassId>,
    /// The passes that the panes show.
    pub shown_passes: Vec<PassId>,
    pub findings: &'a FindingList,
    pub verifier: &'a Verifier,
    pub is_comparing: bool,
}

struct TimelineLayout {
    labels: Vec<(PassId, Line<'static>)>,
    visible_range: Range<usize>,
    summary: Span<'static>,
}

impl TimelineBar {
    pub fn timeline(&self) -> Option<&Timeline> {
        self.timeline.as_ref()
    }

    pub fn notice(&self) -> Option<&String> {
        self.notice.as_ref()
    }

    pub fn comparison(&self) -> Option<&BuildComparison> {
        self.comparison.as_ref()
    }

    pub fn differs_at(&self, pass: PassId) -> bool {
        self.comparison().and_then(|comparison| comparison.differs_at(pass)) == Some(true)
    }

    pub fn area(&self) -> Rect {
        self.area
    }

    pub fn set_area(&mut self, area: Rect) {
        self.area = area;
    }

    pub fn set_timeline(&mut self, timeline: Option<Timeline>, notice: Option<String>) {
        (self.timeline, self.notice) = (timeline, notice);
    }

    pub fn set_comparison(&mut self, comparison: BuildComparison) {
        self.comparison = Some(comparison);
    }

    pub fn request_timeline(FunctionContext { session, function }: FunctionContext, scheduler: &mut Scheduler) {
        scheduler.submit_once(JobKind::Timeline, (), move |is_cancelled| {
            let timeline = session.build_timeline(&function, is_cancelled);
            let notice = timeline.as_ref().and_then(|timeline| timeline.stops_after).map(|pass| {
                let (label, cause) =
                    (function.unit().format_pass_label(pass), Session::describe_dump_end(&function, pass));
                format!("its dumps stop after {label}: {cause}")
            });
            JobOutput::Analysis(AnalysisOutput::Timeline(timeline, notice))
        });
    }

    pub fn request_comparison(context: FunctionContext, baseline: Session, scheduler: &mut Scheduler) {
        scheduler.submit_once(JobKind::Comparison, (), move |is_cancelled| {
            let comparison = context.session.compare_with_build(&context.function, &baseline, is_cancelled);
            JobOutput::Analysis(AnalysisOutput::Comparison(comparison))
        });
    }

    /// The passes that `[` and `]` visit, in order. `None` until the timeline is known.
    pub fn list_changed_passes(&self, is_comparing: bool) -> Option<Vec<PassId>> {
        let comparison = self.comparison().filter(|_| is_comparing);
        let is_shared = |&pass: &PassId| comparison.is_none_or(|comparison| comparison.differs_at(pass).is_some());
        let divergent_pass = comparison.and_then(|comparison| comparison.divergent_pass);
        Some(self.timeline()?.iter_changed().filter(is_shared).chain(divergent_pass).sorted().dedup().collect())
    }

    pub fn find_pass_at(&self, position: Position, inputs: &TimelineInputs) -> Option<PassId> {
        let (layout, mut right_edge) = (self.compute_layout(inputs), self.area.x as usize + 1);
        let clicked = layout.labels[layout.visible_range].iter().find(|(_, label)| {
            right_edge += label.width() + 1;
            (position.x as usize) < right_edge
        });
        clicked.map(|(pass, _)| *pass)
    }

    /// Until the timeline is known, only the passes in the panes are listed.
    fn compute_layout(&self, inputs: &TimelineInputs) -> TimelineLayout {
        let changed = self.list_changed_passes(inputs.is_comparing).unwrap_or_default();
        let passes = changed.iter().chain(&inputs.shown_passes).chain(&inputs.current_pass).sorted().dedup();
        let labels: Vec<_> = passes.map(|&pass| (pass, self.render_label(pass, inputs))).collect();
        let summary = self.render_summary(inputs);
        let current = labels.iter().position(|(pass, _)| Some(*pass) == inputs.current_pass).unwrap_or(0);
        let widths: Vec<usize> = labels.iter().map(|(_, label)| label.width() + 1).collect();
        let max_width = (self.area.width as usize).saturating_sub(summary.width() + MARGIN_WIDTH);
        TimelineLayout { labels, visible_range: fit_window(&widths, current, max_width), summary }
    }

    fn render_summary(&self, inputs: &TimelineInputs) -> Span<'static> {
        match (self.comparison().filter(|_| inputs.is_comparing), self.timeline()) {
            _ if let Some(name) = inputs.verifier.render_verdict_name() => Span::styled(format!("{name} "), name.style),
            (Some(BuildComparison { counterpart: None, .. }), _) => {
                style_text("not in the other build ", theme::WARNING)
            }
            (Some(comparison @ BuildComparison { divergent_pass: Some(pass), .. }), _) => {
                let outcome = if comparison.has_same_final_code() { "same final code" } else { "final code differs" };
                style_text(format!("{outcome}; diverges at {} ", inputs.unit.format_pass_label(*pass)), theme::WARNING)
            }
            (Some(_), _) => style_text("no pass differs ", theme::SUCCESS),
            (None, Some(timeline)) if timeline.stops_after.is_some() => style_text("✗ dumps stop ", theme::FAILURE),
            (None, Some(timeline)) => {
                style_text(format!("{} of {} ", timeline.iter_changed().count(), timeline.steps.len()), theme::FAINT)
            }
            (None, None) => Span::default(),
        }
    }

    fn render_label(&self, pass: PassId, inputs: &TimelineInputs) -> Line<'static> {
        let (open, close, style) = if Some(pass) == inputs.current_pass {
            ("[", "]", theme::KEY)
        } else {
            (" ", " ", if inputs.shown_passes.contains(&pass) { theme::STRONG } else { theme::FAINT })
        };
        let mut label = Line::from(style_text(format!("{open}{}", inputs.unit.pass(pass).name), style));
        let findings = inputs.findings.iter_signs(pass).filter(|_| !inputs.verifier.is_open());
        for (index, finding) in findings.enumerate() {
            let (sign, style) = theme::get_finding_sign(finding);
            label.push_span(style_text(format!("{}{sign}", if index == 0 { " " } else { "" }), style));
        }
        label.extend((inputs.is_comparing && self.differs_at(pass)).then(|| style_text(" ≠", theme::WARNING)));
        label.extend(inputs.verifier.render_pass_sign(pass));
        label.push_span(style_text(close, style));
        label
    }

    pub fn draw(&self, inputs: &TimelineInputs, buffer: &mut Buffer) {
        let TimelineLayout { labels, visible_range, summary } = self.compute_layout(inputs);
        let mut line = Line::from(style_text(if visible_range.start > 0 { "…" } else { " " }, theme::FAINT));
        for (index, (_, label)) in labels[visible_range.clone()].iter().enumerate() {
            line.extend((index > 0).then(|| style_text("›", theme::FAINT)));
            line.extend(label.spans.iter().cloned());
        }
        line.extend((visible_range.end < labels.len()).then(|| style_text("…", theme::FAINT)));
        draw_justified(line, summary.into(), self.area, buffer);
    }
}

/// Extends a window around index `center`, on alternating sides, while its `widths` sum to at most `max_width`.
fn fit_window(widths: &[usize], center: usize, max_width: usize) -> Range<usize> {
    let fits =
        |range: &Range<usize>| widths.get(range.clone()).is_some_and(|part| part.iter().sum::<usize>() <= max_width);
    let mut window = center..(center + 1).min(widths.len());
    loop {
        let extensions = [window.start..window.end + 1, window.start.wrapping_sub(1)..window.end];
        match extensions.into_iter().filter(fits).min_by_key(|range| (center - range.start).max(range.end - center - 1))
        {
            Some(range) => window = range,
            None => return window,
        }
    }
}
