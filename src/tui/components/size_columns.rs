//! The function picker's columns of sizes, and the order that they give its items.

use ratatui::text::Line;

use crate::session::{FrameKind, FunctionSize};
use crate::tui::widgets::text::style_text;
use crate::tui::widgets::theme;

const COLUMN_WIDTH: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum SizeColumn {
    Code,
    Insns,
    Stack,
}

impl SizeColumn {
    pub fn get_value(self, size: &FunctionSize) -> Option<u64> {
        match self {
            SizeColumn::Code => size.code_bytes,
            SizeColumn::Insns => size.insn_count,
            SizeColumn::Stack => size.stack_frame.map(|(byte_count, _)| byte_count),
        }
    }

    /// `+` marks a frame that grows at run time.
    fn format_cell(self, size: &FunctionSize) -> Option<String> {
        let is_dynamic = self == SizeColumn::Stack && matches!(size.stack_frame, Some((_, FrameKind::Dynamic)));
        Some(format!("{}{}", self.get_value(size)?, if is_dynamic { "+" } else { "" }))
    }
}

#[derive(Default)]
pub struct SizeColumns {
    /// Those that some function has a value for.
    columns: Vec<SizeColumn>,
    /// The column that sorts the items, largest first.
    pub order: Option<SizeColumn>,
}

impl SizeColumns {
    /// The number of insns stands in for the bytes of code where there is no object file.
    pub fn select_columns<'a>(&mut self, sizes: impl Iterator<Item = &'a FunctionSize> + Clone) {
        let is_known = |column: &SizeColumn| sizes.clone().any(|size| column.get_value(size).is_some());
        let code = [SizeColumn::Code, SizeColumn::Insns].into_iter().find(is_known);
        self.columns = code.into_iter().chain(Some(SizeColumn::Stack).filter(is_known)).collect();
    }

    pub fn width(&self) -> usize {
        self.columns.len() * COLUMN_WIDTH
    }

    /// Sorts by the next column, or after the last by none.
    pub fn cycle_order(&mut self) {
        let position = self.columns.iter().position(|&column| Some(column) == self.order);
        self.order = self.columns.get(position.map_or(0, |position| position + 1)).copied();
    }

    pub fn render_titles(&self) -> Line<'static> {
        self.render_cells(|column| Some(format!("{}{column}", if Some(column) == self.order { "↓" } else { "" })))
    }

    pub fn render_sizes(&self, size: Option<&FunctionSize>) -> Line<'static> {
        self.render_cells(|column| column.format_cell(size?))
    }

    fn render_cells(&self, format_cell: impl Fn(SizeColumn) -> Option<String>) -> Line<'static> {
        let render_cell = |&column: &SizeColumn| {
            let style = if Some(column) == self.order { theme::STRONG } else { theme::FAINT };
            style_text(format!("{:>1$} ", format_cell(column).unwrap_or_default(), COLUMN_WIDTH - 1), style)
        };
        self.columns.iter().map(render_cell).collect()
    }
}
