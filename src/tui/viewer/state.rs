//! The viewer's components, the state that is derived from several of them, and the screen layout.

use ratatui::Frame;
use ratatui::layout::{Rect, Size};

use crate::session::{Function, Session};
use crate::tui::actions::{ActionResult, InputMode};
use crate::tui::components::build_state::BuildState;
use crate::tui::components::catalog::FunctionCatalog;
use crate::tui::components::header::{draw_header, draw_placeholder};
use crate::tui::components::overlay::Overlay;
use crate::tui::components::picker::{Picker, PickerKind};
use crate::tui::components::picker_items::{fill_picker, fill_unit_picker, list_required_summaries};
use crate::tui::components::status_line::{PromptKind, StatusLine};
use crate::tui::input::ViewerEffect;
use crate::tui::jobs::{Job, JobKind, JobOutput, Scheduler};
use crate::tui::key::Key;
use crate::tui::options::ViewerOptions;
use crate::tui::widgets::geometry::{split_off_bottom, split_off_top};
use crate::tui::widgets::text::{draw_line, style_text};
use crate::tui::widgets::theme;
use crate::tui::workspace::Workspace;

/// Below this height only the component with the focus is shown.
const MIN_STACKED_HEIGHT: u16 = 16;

pub struct Viewer {
    pub(super) size: Size,
    has_color: bool,
    pub(super) captures_mouse: bool,
    pub(super) build: BuildState,
    /// `None` until a function has been opened.
    pub(super) workspace: Option<Workspace>,
    pub(super) catalog: FunctionCatalog,
    pub(super) picker: Option<Picker>,
    pub(super) overlay: Option<Overlay>,
    pub(super) status_line: StatusLine,
    pub(super) scheduler: Scheduler,
    pub(super) effects: Vec<ViewerEffect>,
    /// The last key, if it waits for the passes that are still being compiled.
    pub(super) deferred_key: Option<Key>,
}

struct ScreenLayout {
    header: Rect,
    notice: Rect,
    body: Rect,
    footer: Rect,
    is_stacked: bool,
}

impl Viewer {
    pub fn new(options: ViewerOptions, size: Size) -> Viewer {
        let mut viewer = Viewer {
            size,
            has_color: options.color,
            captures_mouse: true,
            build: BuildState::new(options),
            workspace: None,
            catalog: FunctionCatalog::default(),
            picker: None,
            overlay: None,
            status_line: StatusLine::default(),
            scheduler: Scheduler::default(),
            effects: Vec::new(),
            deferred_key: None,
        };
        viewer.update_error_overlay();
        viewer.build.request_first_function(&mut viewer.scheduler);
        viewer.build.request_completion(&mut viewer.scheduler);
        if viewer.build.unit().is_none() && !viewer.build.unit_names().is_empty() {
            viewer.open_picker(PickerKind::Units);
        }
        viewer.refresh();
        viewer
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    pub fn take_jobs(&mut self) -> Vec<Job> {
        self.scheduler.take_queued()
    }

    pub fn take_effects(&mut self) -> Vec<ViewerEffect> {
        std::mem::take(&mut self.effects)
    }

    pub fn is_awaited_by_first_frame(&self, kind: JobKind) -> bool {
        kind.loads_code() || self.workspace.as_ref().is_some_and(|workspace| workspace.is_awaited_by_first_frame(kind))
    }

    pub fn draw(&self, frame: &mut Frame) {
        // The terminal has been resized, and the input that says so has not arrived yet.
        if frame.area().as_size() != self.size {
            return;
        }
        let (layout, search, buffer) = (self.compute_layout(), self.status_line.highlight(), frame.buffer_mut());
        draw_header(&self.build, self.get_function(), &self.scheduler, layout.header, buffer);
        draw_line(style_text(format!(" ! {}", self.list_notices().join(" · ")), theme::WARNING), layout.notice, buffer);
        match &self.workspace {
            Some(workspace) => workspace.draw(self.build.title(), search, buffer),
            None => draw_placeholder(&self.build, &self.scheduler, buffer),
        }
        self.overlay.iter().for_each(|overlay| overlay.draw(search, buffer));
        let prompt_cursor = self.status_line.draw(self.get_input_mode(), layout.footer, buffer);
        let picker_cursor =
            self.picker.as_ref().map(|picker| picker.draw(&self.catalog, self.scheduler.is_busy(), buffer));
        if !self.has_color {
            theme::remove_color(buffer);
        }
        if let Some(position) = picker_cursor.or(prompt_cursor).filter(|&position| frame.area().contains(position)) {
            frame.set_cursor_position(position);
        }
    }

    pub(super) fn get_function(&self) -> Option<&Function> {
        self.workspace.as_ref().map(Workspace::function)
    }

    pub(super) fn get_input_mode(&self) -> InputMode {
        match &self.workspace {
            _ if self.picker.as_ref().is_some_and(Picker::has_sizes) => InputMode::SortablePicker,
            _ if self.picker.is_some() => InputMode::Picker,
            _ if matches!(self.status_line.get_prompt_kind(), Some(PromptKind::Grep(_))) => InputMode::GrepPrompt,
            _ if self.status_line.has_prompt() => InputMode::Prompt,
            _ if self.overlay.is_some() => InputMode::Overlay,
            None if !self.build.unit_names().is_empty() => InputMode::Project,
            workspace => workspace.as_ref().map_or(InputMode::Code, Workspace::get_input_mode),
        }
    }

    /// The warnings about the dumps, the most important first.
    fn list_notices(&self) -> Vec<String> {
        let Some(workspace) = &self.workspace else { return Vec::new() };
        let build_notice = match self.build.error() {
            _ if self.build.is_compiling(Some(workspace.function())) => None,
            _ if workspace.is_outdated() && !self.build.is_watching() => {
                Some("the dumps have changed on disk; r reloads them")
            }
            error => error.and(Some("the last build failed; r retries and shows the error")),
        };
        build_notice
            .map(str::to_owned)
            .into_iter()
            .chain(self.build.format_warning_notice())
            .chain(workspace.list_notices())
            .collect()
    }

    fn compute_layout(&self) -> ScreenLayout {
        let is_zoomed = self.workspace.as_ref().is_some_and(|workspace| workspace.panes().focus().is_zoomed());
        let (mut body, is_stacked) = (Rect::from(self.size), self.size.height >= MIN_STACKED_HEIGHT && !is_zoomed);
        let (header, footer) = (split_off_top(&mut body, 1), split_off_bottom(&mut body, 1));
        let notice = split_off_top(&mut body, u16::from(is_stacked && !self.list_notices().is_empty()));
        ScreenLayout { header, notice, body, footer, is_stacked }
    }

    /// Runs after every update: lays the components out, and lets each request the data that it lacks.
    pub(super) fn refresh(&mut self) {
        let (layout, scheduler) = (self.compute_layout(), &mut self.scheduler);
        self.overlay.iter_mut().for_each(|overlay| overlay.refresh(layout.body, scheduler));
        self.picker.iter_mut().for_each(|picker| picker.arrange(self.size.into()));
        let Some(workspace) = &mut self.workspace else { return };
        workspace.refresh(layout.body, layout.is_stacked, scheduler);
        match self.picker.as_ref().filter(|_| !workspace.is_outdated()) {
            Some(picker) => {
                let indices = match workspace.is_preview() {
                    true => Vec::new(),
                    false => list_required_summaries(picker, workspace.function(), &self.catalog),
                };
                if picker.kind() == PickerKind::Functions {
                    FunctionCatalog::request_sizes(workspace.session().clone(), scheduler);
                }
                let baseline = self.build.baseline().map(|baseline| baseline.session.clone());
                self.catalog.request_summaries(indices, workspace.session().clone(), baseline, scheduler);
            }
            None => scheduler.cancel(JobKind::Summaries),
        }
    }

    pub(super) fn open_picker(&mut self, kind: PickerKind) {
        self.picker = Some(Picker::new(kind));
        self.refill_picker();
    }

    pub(super) fn refill_picker(&mut self) {
        match (&mut self.picker, &self.workspace) {
            (Some(picker), _) if picker.kind() == PickerKind::Units => fill_unit_picker(picker, &self.build),
            (Some(picker), Some(workspace)) => fill_picker(picker, workspace, &self.catalog),
            _ => {}
        }
    }

    pub(super) fn request_reload(&mut self) -> ActionResult {
        if self.build.unit().is_none() && !self.build.unit_names().is_empty() {
            return Err("no unit is open; U lists them".into());
        }
        let passes = self.workspace.as_ref().map_or_default(|workspace| workspace.panes().list_pane_passes());
        let function = self.get_function().cloned();
        self.build.request_reload(function.as_ref(), passes, &mut self.scheduler)
    }

    /// Forgets what was loaded from `session`, and frees it on a worker after the next frame.
    pub(super) fn discard_build(&mut self, session: Option<Session>) {
        self.catalog = FunctionCatalog::default();
        self.picker.iter_mut().filter(|picker| picker.kind() != PickerKind::Units).for_each(Picker::reset_cursor);
        let findings = self.workspace.as_ref().and_then(|workspace| workspace.findings().findings().cloned());
        self.scheduler.submit(JobKind::Cleanup, move |_| {
            session.iter().for_each(Session::evict_cached_dumps);
            drop(findings);
            JobOutput::None
        });
    }

    /// Keeps what has been loaded on the screen, and cancels the jobs that read the dumps.
    pub(super) fn mark_outdated(&mut self) {
        self.workspace.iter_mut().for_each(Workspace::mark_outdated);
        self.scheduler.cancel_matching(JobKind::reads_dumps);
    }

    /// Shows the build's error, or after a successful reload closes an overlay that refers to the previous build.
    pub(super) fn update_error_overlay(&mut self) {
        self.overlay = match self.build.error() {
            Some(error) => Some(Overlay::from_diagnostics("Error", error, &mut self.scheduler)),
            None => self.overlay.take().filter(Overlay::is_independent_of_build),
        };
    }
}
