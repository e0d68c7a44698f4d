//! The source and code panes: which pass each shows and in what view, their focus, and their layout.

use std::ops::{Index, IndexMut};

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};

use super::focus::{FocusState, FocusTarget};
use crate::session::document::PassView;
use crate::session::overview::{BuildComparison, InitialView, find_equivalent_pass};
use crate::session::render::DisplayOptions;
use crate::session::{Function, Level, PanePass, PassId, Unit};
use crate::tui::actions::{ActionResult, DisplayOption};
use crate::tui::jobs::Scheduler;
use crate::tui::page::{PaneContent, PaneId, PanePage};
use crate::tui::pane::{PageSource, Pane, PaneAnnotations, draw_rows, draw_title};
use crate::tui::widgets::geometry::split_off_top;
use crate::tui::widgets::text::{draw_line, style_text};
use crate::tui::widgets::theme;

/// In the order of their discriminants, which index the group.
const PANE_IDS: [PaneId; 6] =
    [PaneId::Source, PaneId::Generic, PaneId::Gimple, PaneId::Rtl, PaneId::Primary, PaneId::Baseline];

pub struct PaneGroup {
    function: Function,
    panes: [Pane; PANE_IDS.len()],
    focus: FocusState,
    display: DisplayOptions,
    /// Whether the user chose the passes, which are then kept when another function is opened.
    is_pinned: bool,
}

impl PaneGroup {
    pub fn new(view: &InitialView, is_comparing: bool) -> PaneGroup {
        let (function, focus, display) =
            (view.function.clone(), FocusState::new(is_comparing), DisplayOptions::CONCISE);
        let mut group = PaneGroup { function, panes: PANE_IDS.map(Pane::new), focus, display, is_pinned: false };
        group.open_function(view);
        group
    }

    pub fn open_function(&mut self, view: &InitialView) {
        for id in PANE_IDS {
            let is_kept = self.is_pinned && id != PaneId::Source && id.get_peer().is_none();
            let kept = self.translate_content(id, &view.function).filter(|_| is_kept);
            self[id] = Pane::new(id);
            self[id].set_content(kept.unwrap_or_else(|| get_default_content(id, view)));
        }
        self.function = view.function.clone();
        let has_pass = |id: PaneId| self[id].content().get_pass().is_some();
        self.focus.set_shows_generic(has_pass(PaneId::Generic) && !has_pass(PaneId::Rtl));
        match PaneId::LEVEL_PANES.iter().zip(view.passes).rfind(|(_, pass)| pass.is_some()) {
            _ if self.focus.is_comparing() => self.focus.set_target(FocusTarget::Pane(PaneId::Primary)),
            Some(((id, _), _)) if !self.is_pinned => self.focus.set_code_pane(*id),
            _ => self.focus.set_code_pane(self.focus.code_pane()),
        }
    }

    /// Shows the same function from a new build, with each pane at the pass of the same name.
    pub fn switch_build(&mut self, view: &InitialView) {
        for id in PANE_IDS {
            let kept = self.translate_content(id, &view.function);
            let is_same_content = kept.is_some();
            self[id].switch_build(kept.unwrap_or_else(|| get_default_content(id, view)), is_same_content);
        }
        self.function = view.function.clone();
    }

    /// Like [`Self::switch_build`], for another compilation of the same code.
    pub fn complete_build(&mut self, view: &InitialView) {
        for id in PANE_IDS {
            match self.translate_content(id, &view.function) {
                Some(content) => self[id].complete_build(content),
                None => self[id].switch_build(get_default_content(id, view), false),
            }
        }
        self.function = view.function.clone();
    }

    /// The dumps that the panes read.
    pub fn list_pane_passes(&self) -> Vec<PanePass> {
        let unit = self.function.unit();
        let to_pane_pass = |pane: &Pane| {
            let (pass, view) = (pane.content().get_pass()?, pane.content().get_view()?);
            let pass = unit.find_raw_generic().filter(|_| view == PassView::Nodes).unwrap_or(pass);
            Some(PanePass { name: unit.pass(pass).qualified_name(), is_diff: view.is_diff() })
        };
        self.panes.iter().filter_map(to_pane_pass).collect()
    }

    /// Whether `other` has the pass of every pane.
    pub fn has_passes_in(&self, other: &Unit) -> bool {
        self.iter_level_passes().all(|pass| find_equivalent_pass(self.function.unit(), pass, other).is_some())
    }

    /// The content of pane `id` in terms of the unit of `other`.
    fn translate_content(&self, id: PaneId, other: &Function) -> Option<PaneContent> {
        let translate_pass = |pass| find_equivalent_pass(self.function.unit(), pass, other.unit());
        match self[id].content() {
            PaneContent::Pass(pass, view) => Some(PaneContent::Pass(translate_pass(*pass)?, *view)),
            PaneContent::Comparison(pass) => Some(PaneContent::Comparison(translate_pass(*pass)?)),
            source @ PaneContent::Source(_) => Some(source.clone()),
            PaneContent::Empty | PaneContent::Missing(_) => None,
        }
    }

    pub fn focus(&self) -> &FocusState {
        &self.focus
    }

    pub fn focus_mut(&mut self) -> &mut FocusState {
        &mut self.focus
    }

    pub fn display(&self) -> DisplayOptions {
        self.display
    }

    pub fn is_pinned(&self) -> bool {
        self.is_pinned
    }

    pub fn get_active(&self) -> &Pane {
        &self[self.focus.get_active_pane()]
    }

    pub fn iter_visible(&self) -> impl Iterator<Item = &Pane> {
        self.panes.iter().filter(|pane| pane.area().is_some())
    }

    pub fn find_pane_at(&self, position: Position) -> Option<PaneId> {
        self.panes.iter().find(|pane| pane.contains(position)).map(Pane::id)
    }

    /// The other side of the comparison, if its rows are aligned with those of pane `id`.
    fn find_aligned_peer(&self, id: PaneId) -> Option<PaneId> {
        id.get_peer().filter(|&peer| self[peer].page().content == self[id].page().content)
    }

    /// Pane `id`, and the page of its aligned peer.
    pub fn get_with_peer_mut(&mut self, id: PaneId) -> (&mut Pane, Option<&PanePage>) {
        let Some(peer) = self.find_aligned_peer(id) else { return (&mut self[id], None) };
        let [.., primary, baseline] = &mut self.panes;
        if peer == PaneId::Baseline { (primary, Some(baseline.page())) } else { (baseline, Some(primary.page())) }
    }

    /// The pass that the timeline highlights.
    pub fn get_current_pass(&self) -> Option<PassId> {
        self[if self.focus.is_comparing() { PaneId::Primary } else { self.focus.code_pane() }].content().get_pass()
    }

    pub fn iter_level_passes(&self) -> impl DoubleEndedIterator<Item = PassId> {
        PaneId::LEVEL_PANES.iter().filter_map(|(id, _)| self[*id].content().get_pass())
    }

    fn get_default_pane(&self, pass: PassId) -> PaneId {
        PaneId::from_level(self.function.unit().pass(pass).level)
    }

    /// Shows `pass` in its level's pane, unless the user has put another level in the current pane.
    pub fn go_to_pass(&mut self, pass: PassId) {
        let previous = self.focus.code_pane();
        let is_reassigned = self.get_current_pass().is_some_and(|current| self.get_default_pane(current) != previous);
        self.show_pass(if is_reassigned { previous } else { self.get_default_pane(pass) }, pass);
        if let PaneContent::Pass(pass, PassView::Diff | PassView::Log | PassView::Graph | PassView::GraphDiff) =
            *self[previous].content()
            && previous != self.focus.code_pane()
        {
            self[previous].set_content(PaneContent::Pass(pass, PassView::Code));
        }
    }

    /// Shows a pass that the user chose. A diff, log or graph view is carried over from the current code pane,
    /// and a graph then marks what the pass changed.
    pub fn show_pass(&mut self, id: PaneId, pass: PassId) {
        self.is_pinned = true;
        if self.focus.is_comparing() {
            return self.compare_at(pass);
        }
        let current = self.focus.code_pane();
        let is_kept = |view: &PassView| {
            view.is_graph()
                || matches!(view, PassView::Diff | PassView::Log)
                || *view == PassView::Tree && id == current
        };
        let view = self[current].content().get_view().filter(is_kept).unwrap_or(PassView::Code);
        let view = if view.is_graph() { PassView::GraphDiff } else { view };
        self[id].set_content(PaneContent::Pass(pass, view));
        self.focus.set_code_pane(id);
    }

    /// Shows the code of `pass` in its level's pane, and returns that pane.
    pub fn reveal_pass(&mut self, pass: PassId) -> PaneId {
        let id = self.get_default_pane(pass);
        let view = self[id]
            .content()
            .get_view()
            .filter(|view| view.is_graph() || matches!(view, PassView::Diff | PassView::Tree));
        self[id].set_content(PaneContent::Pass(pass, view.unwrap_or(PassView::Code)));
        id
    }

    /// Shows the passes of a finding. The last one becomes the current pass.
    pub fn reveal_passes(&mut self, passes: &[PassId]) {
        self.is_pinned = false;
        passes.iter().for_each(|&pass| _ = self.reveal_pass(pass));
        match passes.last() {
            Some(&pass) if self.focus.is_comparing() => self.compare_at(pass),
            Some(&pass) => self.focus.set_code_pane(self.get_default_pane(pass)),
            None => {}
        }
    }

    /// Switches pane `id` to `view`, or from `view` back to the code.
    pub fn toggle_view(&mut self, id: PaneId, view: PassView) -> ActionResult {
        let PaneContent::Pass(pass, current_view) = *self[id].content() else {
            let is_comparing = self.focus.is_comparing();
            return Err(
                if is_comparing { "press c to leave the comparison first" } else { "this pane has no pass" }.into()
            );
        };
        self.is_pinned = true;
        let next_view = match view {
            // A diff and a graph combine.
            PassView::Diff => PassView::from_flags(current_view.is_graph(), !current_view.is_diff()),
            PassView::Graph => PassView::from_flags(!current_view.is_graph(), current_view == PassView::Diff),
            _ if current_view == view => PassView::Code,
            _ => view,
        };
        self[id].set_content(PaneContent::Pass(pass, next_view));
        self.focus.set_code_pane(id);
        Ok(())
    }

    /// RTL is already shown as a tree, so from there this applies to GENERIC. Its raw nodes follow, if they were dumped.
    pub fn toggle_tree(&mut self) -> ActionResult {
        let (current, unit) = (self.focus.code_pane(), self.function.unit());
        let has_trees = self[current].document().get_level().is_some_and(|level| level <= Level::Gimple);
        let id = if has_trees || self.focus.is_comparing() { current } else { PaneId::Generic };
        let has_raw_nodes = |pass| unit.find_raw_generic().is_some() && unit.pass(pass).level == Level::Generic;
        match *self[id].content() {
            PaneContent::Pass(pass, PassView::Tree | PassView::Nodes) if has_raw_nodes(pass) => {
                self.toggle_view(id, PassView::Nodes)
            }
            _ => self.toggle_view(id, PassView::Tree),
        }
    }

    /// GENERIC and assembly have no basic blocks, so from there this applies to the GIMPLE pane.
    pub fn toggle_graph(&mut self) -> ActionResult {
        let current = self.focus.code_pane();
        let level = self[current].content().get_pass().map(|pass| self.function.unit().pass(pass).level);
        let has_blocks = matches!(level, Some(Level::Gimple | Level::Rtl)) || self.focus.is_comparing();
        let id = if has_blocks { current } else { PaneId::Gimple };
        self.toggle_view(id, PassView::Graph)?;
        self.focus.set_target(FocusTarget::Pane(id));
        Ok(())
    }

    /// Shows the assembly, or from there the last RTL.
    pub fn toggle_assembly(&mut self) -> ActionResult {
        let unit = self.function.unit();
        let assembly = unit.iter_pipeline_at(Level::Asm).next();
        let assembly = assembly.ok_or("no assembly beside the dumps; compile with -S -dp, or with -save-temps -dp")?;
        let id = if self.focus.is_comparing() { PaneId::Primary } else { PaneId::Rtl };
        let is_shown = self[id].content().get_pass() == Some(assembly);
        let previous = unit.iter_pipeline().rfind(|&pass| pass < assembly).filter(|_| is_shown);
        self.show_pass(id, previous.unwrap_or(assembly));
        Ok(())
    }

    /// Returns a message that states the new setting.
    pub fn toggle_display(&mut self, option: DisplayOption) -> String {
        let (is_shown, name) = match option {
            DisplayOption::Verbatim => (&mut self.display.verbatim, "GCC's own text"),
            DisplayOption::Locations => (&mut self.display.locations, "locations"),
            DisplayOption::Notes => (&mut self.display.notes, "declarations, notes and debug statements"),
            DisplayOption::ShortTypes => (&mut self.display.short_types, "short type names"),
        };
        *is_shown ^= true;
        format!("{} {name}", if *is_shown { "showing" } else { "hiding" })
    }

    pub fn toggle_comparison(&mut self) {
        let (pass, was_comparing) = (self.get_current_pass(), self.focus.is_comparing());
        self.focus.set_comparing(!was_comparing);
        let id = if was_comparing { pass.map_or(PaneId::Rtl, |pass| self.reveal_pass(pass)) } else { PaneId::Primary };
        self.focus.set_code_pane(id);
    }

    fn compare_at(&mut self, pass: PassId) {
        for id in [PaneId::Primary, PaneId::Baseline] {
            self[id].set_content(PaneContent::Comparison(pass));
        }
    }

    /// Unless a pass has been chosen, starts the comparison at the first pass that differs.
    pub fn start_comparison(&mut self, comparison: &BuildComparison) {
        let pass = comparison.divergent_pass.or_else(|| self.iter_level_passes().next_back());
        if let (PaneContent::Empty, Some(pass)) = (self[PaneId::Primary].content(), pass) {
            self.compare_at(pass);
        }
    }

    /// Focuses pane `id` with `content`, entering or leaving the comparison as that pane requires.
    pub fn restore_content(&mut self, id: PaneId, content: &PaneContent) {
        self.focus.set_comparing(id.get_peer().is_some() || id == PaneId::Source && self.focus.is_comparing());
        [id].into_iter().chain(id.get_peer()).for_each(|id| self[id].set_content(content.clone()));
        self.focus.set_target(FocusTarget::Pane(id));
    }

    /// With `source_height`, puts the source above the code panes. Without, only the pane with the focus is shown.
    pub fn arrange(&mut self, mut area: Rect, source_height: Option<u16>) {
        self.panes.iter_mut().for_each(|pane| pane.set_area(None));
        match (source_height, self.focus.target()) {
            (Some(height), _) => {
                let source = &mut self[PaneId::Source];
                let height = if source.is_loaded() && source.document().is_message() { 2 } else { height };
                source.set_area(Some(split_off_top(&mut area, height)));
                self.arrange_columns(area);
            }
            (None, FocusTarget::Pane(id)) if id.get_peer().is_some() => self.arrange_columns(area),
            (None, FocusTarget::Pane(id)) => self[id].set_area(Some(area)),
            (None, FocusTarget::FindingsPanel) => {}
        }
    }

    fn arrange_columns(&mut self, area: Rect) {
        let (ids, is_comparing) = (self.focus.list_columns(area.width), self.focus.is_comparing());
        let get_weight = |&id: &PaneId| match (self[id].content(), self[id].document().get_level()) {
            _ if is_comparing => 1,
            (PaneContent::Missing(_), _) => 4,
            (PaneContent::Pass(_, view), _) if view.is_graph() => {
                if area.width < 160 {
                    14
                } else {
                    11
                }
            }
            (_, Some(Level::Rtl)) if self.display.verbatim => 13,
            _ if id == PaneId::Rtl => 9,
            _ => 7,
        };
        let constraints = ids.iter().map(get_weight).map(Constraint::Fill);
        let mut areas = Layout::horizontal(constraints).spacing(1).split(area).to_vec();
        if let ([left, right], true) = (&mut areas[..], is_comparing) {
            // With equal widths, equal rows wrap identically.
            (left.width, right.width) = (left.width.min(right.width), left.width.min(right.width));
            right.x = (left.right() + 1).min(right.x);
        }
        ids.into_iter().zip(areas).for_each(|(id, area)| self[id].set_area(Some(area)));
    }

    pub fn request_pages(&self, comparison: Option<&BuildComparison>, is_validated: bool, scheduler: &mut Scheduler) {
        for pane in self.iter_visible() {
            let source = PageSource {
                function: self.function.clone(),
                comparison: pane.id().get_peer().and(comparison).cloned(),
                display: if pane.id() == PaneId::Source { DisplayOptions::default() } else { self.display },
                is_validated,
            };
            pane.request_page(source, scheduler);
        }
    }

    /// Scrolls each pane as its cursor requires, and requests the rows that become visible.
    pub fn refresh_viewports(&mut self, scheduler: &mut Scheduler) {
        for id in PANE_IDS {
            let (pane, peer) = self.get_with_peer_mut(id);
            pane.update_scroll(peer);
        }
        self.synchronize_peers();
        self.panes.iter_mut().for_each(|pane| pane.request_rows(scheduler));
    }

    /// Copies the position of the side with the focus to the other side of the comparison.
    pub fn synchronize_peers(&mut self) {
        let (active, is_aligned) = (self.focus.get_active_pane(), self.find_aligned_peer(PaneId::Primary).is_some());
        match &mut self.panes {
            _ if !is_aligned => {}
            [.., primary, baseline] if active == PaneId::Baseline => primary.copy_position(baseline),
            [.., primary, baseline] => baseline.copy_position(primary),
        }
    }

    pub fn draw_pane(
        &self,
        id: PaneId,
        build_title: Option<&str>,
        is_outdated: bool,
        annotations: PaneAnnotations,
        buffer: &mut Buffer,
    ) {
        if let Some(area) = self[id].area().filter(|area| area.x > 0) {
            for (index, cell) in (Rect { x: area.x - 1, width: 1, ..area }).rows().enumerate() {
                draw_line(style_text(if index == 0 { "┬" } else { "│" }, theme::FAINT), cell, buffer);
            }
        }
        draw_title(&self[id], build_title, annotations.has_focus, is_outdated, buffer);
        draw_rows(&self[id], self.find_aligned_peer(id).map(|peer| self[peer].page()), annotations, buffer);
    }
}

fn get_default_content(id: PaneId, view: &InitialView) -> PaneContent {
    match PaneId::LEVEL_PANES.into_iter().zip(view.passes).find(|((level_pane, _), _)| *level_pane == id) {
        Some((_, Some(pass))) => PaneContent::Pass(pass, PassView::Code),
        Some(((_, level), None)) => PaneContent::Missing(level),
        None if id == PaneId::Source => PaneContent::Source(None),
        None => PaneContent::Empty,
    }
}

impl Index<PaneId> for PaneGroup {
    type Output = Pane;

    fn index(&self, id: PaneId) -> &Pane {
        &self.panes[id as usize]
    }
}

impl IndexMut<PaneId> for PaneGroup {
    fn index_mut(&mut self, id: PaneId) -> &mut Pane {
        &mut self.panes[id as usize]
    }
}
