//! Draws the state of the build: the top line, and the placeholder that is shown until a function is open.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::build_state::BuildState;
use crate::session::Function;
use crate::session::function_list::format_short_label;
use crate::session::overview::describe_compiler;
use crate::tui::jobs::{JobKind, Scheduler};
use crate::tui::widgets::geometry::get_row_area;
use crate::tui::widgets::text::{draw_justified, draw_line, style_text};
use crate::tui::widgets::theme;

const SPINNER_FRAMES: [char; 8] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧'];

pub fn draw_header(
    build: &BuildState,
    function: Option<&Function>,
    scheduler: &Scheduler,
    area: Rect,
    buffer: &mut Buffer,
) {
    let render_separator = || style_text(" · ", theme::FAINT);
    let mut left = Line::from(" ");
    if let Some(function) = function {
        left.extend([style_text(format_short_label(function), theme::STRONG), render_separator()]);
        if !build.title().ends_with(function.unit().name()) {
            left.extend([style_text(function.unit().name(), theme::PLAIN), render_separator()]);
        }
    }
    left.push_span(style_text(build.title(), theme::FAINT));
    let status = match scheduler.find_slow_job() {
        _ if build.is_compiling(function) => Some(style_text("compiling…", theme::WARNING)),
        Some((kind, ticks)) if kind != JobKind::Completion || !build.is_watching() => {
            let frame = SPINNER_FRAMES[ticks % SPINNER_FRAMES.len()];
            let activity =
                if kind == JobKind::Reload && build.compiles() { "compiling" } else { kind.describe_activity() };
            Some(style_text(format!("{frame} {activity}"), theme::ACCENT))
        }
        _ => build.format_watch_status().map(|status| style_text(status, theme::SUCCESS)),
    };
    let mut right = Line::from_iter(status);
    let free_width = (area.width as usize).saturating_sub(left.width() + right.width() + 5);
    let mut words = function.map_or_default(|function| describe_compiler(function.unit()));
    // The flags are dropped first. The target stays, even if a long path has to be cut.
    while words.len() > 1 && Span::raw(words.join(" ")).width() >= free_width {
        words.pop();
    }
    if !words.is_empty() {
        let compiler = style_text(words.join(" "), theme::FAINT);
        right.spans.splice(..0, [compiler].into_iter().chain((right.width() > 0).then(render_separator)));
    }
    right.push_span(" ");
    // The status takes priority over the end of a long path.
    let left_area = Rect { width: area.width.saturating_sub(right.width() as u16 + 1), ..area };
    draw_justified(Line::default(), right, area, buffer);
    draw_line(left, left_area, buffer);
}

pub fn draw_placeholder(build: &BuildState, scheduler: &Scheduler, buffer: &mut Buffer) {
    let text = if !build.unit_names().is_empty() && build.session().is_none() {
        match build.unit().filter(|_| scheduler.is_pending(JobKind::Reload)) {
            Some(unit) => format!("Compiling {}…", build.unit_names()[unit]),
            None => "U lists the units.".to_owned(),
        }
    } else if scheduler.is_busy() {
        "Reading…".to_owned()
    } else if build.is_watching() {
        format!("Waiting for dumps from {}", build.title())
    } else {
        "The dumps contain no function.".to_owned()
    };
    let (span, area) = (style_text(text, theme::FAINT), get_row_area(buffer.area, buffer.area.height as usize * 2 / 3));
    let indent = area.width.saturating_sub(span.width() as u16) / 2;
    draw_line(span, Rect { x: indent, width: area.width - indent, ..area }, buffer);
}
