//! Every style. They use the terminal's ANSI colors, so that both light and dark schemes work.
//!
//! No information is conveyed by color alone: it also has a text attribute or a sign in the gutter.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};
use strum::VariantArray;

use super::syntaxes::HighlightClass;
use crate::session::graph::FrameRole;
use crate::session::{Finding, Kind};

pub const PLAIN: Style = Style::new();
pub const FAINT: Style = Style::new().dim();
pub const BACKDROP: Style = Style::reset().dim();
pub const STRONG: Style = Style::new().bold();
pub const ACCENT: Style = Style::new().cyan();
pub const KEY: Style = Style::new().cyan().bold();
pub const SUCCESS: Style = Style::new().green();
pub const FAILURE: Style = Style::new().red().bold();
pub const WARNING: Style = Style::new().yellow();
pub const ADDED: Style = Style::new().green();
pub const REMOVED: Style = Style::new().red();
pub const CARRY: Style = Style::new().magenta().bold();
pub const CURSOR: Style = Style::new().reversed().not_dim();
pub const TOKEN: Style = CURSOR.fg(Color::Reset);
pub const LINKED: Style = CURSOR.cyan();
pub const MATCH: Style = Style::new().yellow().reversed().not_dim();
pub const MARKED_BITS: Style = Style::new().yellow().bold().underlined();

pub fn get_token_style(class: HighlightClass) -> Style {
    match class {
        HighlightClass::Comment => FAINT,
        HighlightClass::Keyword => PLAIN.blue(),
        HighlightClass::Label => PLAIN.blue().bold(),
        HighlightClass::Number => PLAIN.yellow(),
        HighlightClass::Operator => PLAIN.magenta(),
        HighlightClass::String => PLAIN.green(),
        HighlightClass::Type => PLAIN.cyan(),
    }
}

pub fn get_frame_style(role: FrameRole) -> Style {
    match role {
        FrameRole::Plain => FAINT,
        FrameRole::BackEdge => PLAIN.magenta(),
        FrameRole::Selected => KEY,
        FrameRole::Added => ADDED,
        FrameRole::Removed => REMOVED,
    }
}

/// The letter and color of a kind of finding.
pub fn get_kind_sign(kind: Kind) -> (char, Style) {
    match kind {
        Kind::Conversion => ('C', STRONG.cyan()),
        Kind::Fold => ('F', STRONG.yellow()),
        Kind::Division => ('D', STRONG.green()),
        Kind::Multiply => ('M', STRONG.blue()),
        Kind::Split => ('S', STRONG.magenta()),
        Kind::Libcall => ('L', STRONG.magenta()),
        Kind::Removed => ('R', STRONG.red()),
        Kind::Trap => ('T', STRONG.red()),
        Kind::Loop => ('O', STRONG.green()),
        Kind::Inline => ('I', STRONG.blue()),
        Kind::Spill => ('P', STRONG.yellow()),
    }
}

pub const CURSOR_SIGN: &str = "▶";
pub const RECORDED_SIGN: &str = "┃";
pub const INFERRED_SIGN: &str = "╎";
const REFUTED_SIGN: char = '✗';

/// Each sign of the gutter, with its meaning.
pub fn list_gutter_signs() -> Vec<(String, String)> {
    let signs = [
        (CURSOR_SIGN, "the cursor"),
        (RECORDED_SIGN, "a counterpart of the selection, recorded in the dumps"),
        (INFERRED_SIGN, "a counterpart of the selection, inferred"),
        ("+ -", "added or removed by the pass, or only in one build"),
        ("•", "changed since the previous build"),
        ("✗", "a refuted finding; in the timeline after V, the pass at fault"),
    ];
    let kinds = Kind::VARIANTS.iter().map(|&kind| (get_kind_sign(kind).0.to_string(), format!("a finding: {kind}")));
    signs.into_iter().map(|(sign, meaning)| (sign.into(), meaning.into())).chain(kinds).collect()
}

pub fn get_finding_sign(finding: &Finding) -> (char, Style) {
    if finding.is_refuted() { (REFUTED_SIGN, FAILURE) } else { get_kind_sign(finding.kind()) }
}

pub fn remove_color(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        cell.set_fg(Color::Reset).set_bg(Color::Reset);
    }
}
