//! The verdict on a call at every pass, and the steps of the open function during that call.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};
use rustc_hash::FxHashMap;

use crate::session::{
    Agreement, CallError, DEFAULT_STEP_LIMIT, EntryPoint, Function, FunctionTrace, ItemRef, PassId, Session, Verdict,
    VerdictDetail, VerdictText, Verification, VerifyRequest,
};
use crate::tui::actions::Direction;
use crate::tui::jobs::{AnalysisOutput, JobKind, JobOutput, Scheduler, VerifiedCall};
use crate::tui::widgets::geometry::get_body_area;
use crate::tui::widgets::text::{TitleBar, draw_line, draw_paragraph, render_cursor_sign, style_text};
use crate::tui::widgets::theme;

/// The size of the largest function, in one dump, that is checked on every save.
const MAX_UNREQUESTED_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub struct Verifier {
    /// `None` while the panel is closed.
    entry: Option<EntryPoint>,
    result: Option<Result<Box<VerifiedCall>, String>>,
    /// Incremented for each new call, to invalidate the jobs.
    generation: u64,
    stepper: Option<FunctionStepper>,
    /// Whether nobody asked for the verdict, so that the panel opens only if a pass is refuted.
    is_unrequested: bool,
}

#[derive(Default)]
struct FunctionStepper {
    trace: Option<Result<FunctionTrace, String>>,
    step_index: usize,
    /// What each item assigned when it last ran, up to the current step.
    values: FxHashMap<ItemRef, String>,
}

impl Verifier {
    pub fn is_open(&self) -> bool {
        self.entry.is_some() && !self.is_unrequested
    }

    pub fn is_stepping(&self) -> bool {
        self.stepper.is_some()
    }

    pub fn verification(&self) -> Option<&Verification> {
        Some(&self.result.as_ref()?.as_ref().ok()?.verification)
    }

    /// The call that the verdict is about, which may be a counterexample, or else the one that was requested.
    fn get_entry(&self) -> Option<&EntryPoint> {
        let verified = self.result.as_ref().and_then(|result| result.as_ref().ok());
        verified.map(|verified| &verified.entry).or(self.entry.as_ref())
    }

    pub fn open(&mut self, entry: EntryPoint) {
        *self = Verifier { entry: Some(entry), generation: self.generation + 1, ..Verifier::default() };
    }

    pub fn close(&mut self) {
        *self = Verifier { generation: self.generation, ..Verifier::default() };
    }

    /// Keeps the verdict, which holds for the whole unit.
    pub fn open_function(&mut self, function: &Function) {
        self.stepper = None;
        if self.is_unrequested || self.entry.as_ref().is_some_and(|entry| entry.function.unit() != function.unit()) {
            self.close();
        }
    }

    /// Checks `function` in the background after a save, unless a verdict is open.
    pub fn check_saved_function(&mut self, function: &Function) {
        if !self.is_open() && function.byte_count() <= MAX_UNREQUESTED_BYTES {
            self.open(EntryPoint { function: function.clone(), arguments: Vec::new(), test_case: None });
            self.is_unrequested = true;
        }
    }

    /// Repeats the call in the build of `function`.
    pub fn switch_build(&mut self, function: &Function) {
        let is_unrequested = self.is_unrequested;
        let translate = |entry: EntryPoint| {
            Some(EntryPoint { function: function.unit().find_function(entry.function.key())?, ..entry })
        };
        match self.entry.take().and_then(translate) {
            Some(entry) => self.open(entry),
            None => self.close(),
        }
        self.is_unrequested = is_unrequested;
    }

    pub fn toggle_stepping(&mut self) {
        self.stepper = if self.is_stepping() { None } else { Some(FunctionStepper::default()) };
    }

    /// `pass` is the one at which to step through `function`.
    pub fn request_jobs(&self, function: &Function, pass: Option<PassId>, scheduler: &mut Scheduler) {
        match self.entry.clone() {
            Some(entry) if self.result.is_none() => {
                let runs_main = !self.is_unrequested;
                scheduler.submit_once(JobKind::Verification, self.generation, move |is_cancelled| {
                    JobOutput::Analysis(AnalysisOutput::Verification(verify_call(entry, runs_main, is_cancelled)))
                });
            }
            _ => scheduler.cancel(JobKind::Verification),
        }
        let (Some(entry), Some(pass), true) = (self.get_entry().cloned(), pass, self.is_stepping()) else {
            return scheduler.cancel(JobKind::FunctionTrace);
        };
        let function = function.clone();
        scheduler.submit_once(JobKind::FunctionTrace, (self.generation, pass), move |_| {
            let trace = entry
                .resolve()
                .map_err(describe_call_error)
                .and_then(|entry| Session::trace_function(&entry, &function, pass));
            JobOutput::Analysis(AnalysisOutput::FunctionTrace(trace))
        });
    }

    pub fn set_result(&mut self, result: Result<Box<VerifiedCall>, String>) {
        let is_refuted = result.as_ref().is_ok_and(|it| matches!(it.verification.verdict, Verdict::Refuted { .. }));
        if std::mem::take(&mut self.is_unrequested) && !is_refuted {
            return self.close();
        }
        self.result = Some(result);
    }

    pub fn set_trace(&mut self, trace: Result<FunctionTrace, String>) {
        if let Some(stepper) = &mut self.stepper {
            *stepper = FunctionStepper { trace: Some(trace), ..FunctionStepper::default() };
        }
    }

    /// Returns the item of the new step.
    pub fn move_step(&mut self, direction: Direction, distance: usize) -> Option<ItemRef> {
        let FunctionStepper { trace, step_index, values } = self.stepper.as_mut()?;
        let steps = &trace.as_ref()?.as_ref().ok()?.steps;
        *step_index = direction.step_clamped(*step_index, distance, steps.len());
        let latest_steps = steps.get(..=*step_index)?.iter().rev().unique_by(|step| step.item);
        let format_values = |assignments: &[(String, String)]| match assignments {
            [(_, value)] => format!("→ {value}"),
            _ => format_assignments(assignments),
        };
        *values = latest_steps.map(|step| (step.item, format_values(&step.assignments))).collect();
        Some(steps[*step_index].item)
    }

    /// The values to show beside the statements.
    pub fn values(&self) -> Option<&FxHashMap<ItemRef, String>> {
        self.stepper.as_ref().map(|stepper| &stepper.values)
    }

    /// The timeline's sign for `pass`.
    pub fn render_pass_sign(&self, pass: PassId) -> Option<Span<'static>> {
        let Verification { verdict, agreements, .. } = self.verification()?;
        // Passes that follow the one at fault may seem to agree, since early passes run one function at a time.
        let (sign, style) =
            match (verdict, agreements.iter().find(|(other, _)| *other == pass).map(|(_, agreement)| agreement)) {
                (Verdict::Refuted { culprit, .. }, _) if pass == culprit.pass => (" ✗", theme::FAILURE),
                (Verdict::Refuted { culprit, .. }, _) if pass > culprit.pass => return None,
                (Verdict::Undefined(_), _) | (_, None | Some(Agreement::Differs)) => return None,
                (_, Some(Agreement::Agrees)) => (" ✓", theme::SUCCESS),
                (_, Some(Agreement::Unchecked(_))) => (" ?", theme::WARNING),
            };
        Some(style_text(sign, style))
    }

    pub fn render_verdict_name(&self) -> Option<Span<'static>> {
        let verdict = &self.verification()?.verdict;
        let style = match verdict {
            Verdict::Refuted { .. } | Verdict::Unexpected { .. } | Verdict::Undefined(_) => theme::FAILURE,
            Verdict::Unchecked { .. } => theme::WARNING,
            _ => theme::SUCCESS,
        };
        Some(style_text(verdict.get_name(), style))
    }

    pub fn draw(&self, area: Rect, buffer: &mut Buffer) {
        let Some(entry) = self.get_entry() else { return };
        let position = match &self.stepper {
            Some(FunctionStepper { trace: Some(Ok(trace)), step_index, .. }) if !trace.steps.is_empty() => {
                format!("step {} of {}", step_index + 1, trace.steps.len())
            }
            _ => String::new(),
        };
        let (name, padding) = if self.is_stepping() { ("Stepping", " ") } else { ("Verification", "") };
        let details = vec![style_text(format!("{padding}{} ", entry.format_call()), theme::STRONG)];
        TitleBar { name, details, position, has_focus: self.is_stepping() }.draw(area, buffer);
        let body = get_body_area(area);
        let lines = match (self.stepper.as_ref().map(|stepper| (&stepper.trace, stepper.step_index)), &self.result) {
            (Some((Some(Ok(trace)), step_index)), _) => return draw_steps(trace, step_index, body, buffer),
            (Some((Some(Err(message)), _)), _) | (None, Some(Err(message))) => {
                message.lines().map(|line| style_text(line, theme::WARNING).into()).collect()
            }
            (None, Some(Ok(verified))) => self.render_verdict(verified),
            _ => vec![style_text("running…", theme::FAINT).into()],
        };
        draw_paragraph(lines, body.inner(Margin::new(1, 0)), buffer);
    }

    fn render_verdict(&self, VerifiedCall { text, verification, .. }: &VerifiedCall) -> Vec<Line<'static>> {
        let headline = self.render_verdict_name().into_iter().chain([style_text(&text.headline, theme::STRONG)]);
        let details = text.details.iter().map(|detail| match detail {
            VerdictDetail::Field(label, value) => {
                Line::from(vec![style_text(format!("{label}: "), theme::FAINT), style_text(value, theme::PLAIN)])
            }
            VerdictDetail::SourceLine(line) => style_text(format!("    {line}"), theme::PLAIN).into(),
            VerdictDetail::Note(note) => style_text(note, theme::PLAIN).into(),
        });
        let hint = verification
            .counterexample
            .as_ref()
            .map(|_| style_text("Press s to step through this call.", theme::FAINT).into());
        [Line::from_iter(headline)].into_iter().chain(details).chain(hint).collect()
    }
}

/// The advice after the first line of `error` is for the command line.
fn describe_call_error(error: CallError) -> String {
    format!("{}\nPress = to enter the arguments.", error.to_string().lines().next().unwrap_or(""))
}

/// `runs_main` is whether to run the unit's `main` too.
fn verify_call(
    entry: EntryPoint,
    runs_main: bool,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Box<VerifiedCall>, String> {
    let verify = |entry: EntryPoint| -> Result<_, String> {
        let (arguments, step_limit) = (&entry.arguments[..], DEFAULT_STEP_LIMIT);
        let request = VerifyRequest { arguments, expected_result: None, step_limit, is_whole_unit: false };
        let verification =
            Session::verify_function(&entry.function, &request, is_cancelled).map_err(describe_call_error)?;
        let test_case = verification.counterexample.as_ref().map(|counterexample| counterexample.case.clone());
        let entry = EntryPoint { arguments: verification.arguments.clone(), test_case, ..entry };
        Ok(Box::new(VerifiedCall { text: VerdictText::new(&verification), entry, verification }))
    };
    let own = verify(entry.clone())?;
    // A program's own calls may show a fault that no generated input does, and they cover its undefined behavior.
    match entry
        .clone()
        .resolve()
        .ok()
        .filter(|it| runs_main && it.function != entry.function && own.entry.test_case.is_none())
    {
        Some(main) => verify(main).map(|program| match program.verification.verdict {
            Verdict::Refuted { .. } | Verdict::Undefined(_) => program,
            _ => own,
        }),
        None => Ok(own),
    }
}

fn format_assignments(assignments: &[(String, String)]) -> String {
    assignments.iter().map(|(name, value)| format!("{name} → {value}")).join(", ")
}

/// Lists the steps up to `current`, and after the last one how the run ended.
fn draw_steps(trace: &FunctionTrace, current: usize, area: Rect, buffer: &mut Buffer) {
    let (mut rows, is_at_end) = (area.rows(), current + 1 >= trace.steps.len());
    let (end, step_count) =
        (trace.steps.len().min(current + 1), usize::from(area.height.saturating_sub(is_at_end.into())));
    for (index, row) in (end.saturating_sub(step_count)..end).zip(&mut rows) {
        let step = &trace.steps[index];
        let values = style_text(format!("  {}", format_assignments(&step.assignments)), theme::ACCENT);
        // A long statement is shortened, so that its values stay visible.
        let text_width = usize::from(area.width).saturating_sub(values.width() + 3).max(usize::from(area.width) / 3);
        let text = trace.texts.get(&step.item).map_or("", String::as_str);
        let text: String = match text.char_indices().nth(text_width) {
            Some((length, _)) => format!("{}…", &text[..length]),
            None => text.to_owned(),
        };
        let text = style_text(format!(" {text}"), if index == current { theme::STRONG } else { theme::PLAIN });
        draw_line(Line::from(vec![render_cursor_sign(index == current), text, values]), row, buffer);
    }
    if let Some(row) = rows.next().filter(|_| is_at_end) {
        let note = if trace.steps.is_empty() { "no step of this function was recorded; " } else { "" };
        draw_line(style_text(format!("  {note}{}", trace.outcome), theme::STRONG), row, buffer);
    }
}
