//! The bottom line: a prompt, a message, or the key hints.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use crate::session::grep::GrepScope;
use crate::session::search::SearchPattern;
use crate::tui::actions::{Action, InputMode, edit_text, find_action, iter_key_hints};
use crate::tui::key::Key;
use crate::tui::widgets::text::{draw_justified, draw_line, style_text};
use crate::tui::widgets::theme;

/// The last hints, help and quit, are kept when the line is too narrow for all.
const PINNED_HINT_COUNT: usize = 2;
/// Includes the pinned hints.
const MAIN_HINT_COUNT: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum PromptKind {
    Search,
    Grep(GrepScope),
    StepperInputs,
    Arguments,
}

pub struct Prompt {
    pub kind: PromptKind,
    pub text: String,
    label: String,
}

#[derive(Default)]
pub struct StatusLine {
    prompt: Option<Prompt>,
    /// Shown until the next key.
    message: Option<String>,
    search_text: String,
    /// The pattern to highlight: the one being typed, or else the last accepted one.
    highlight: SearchPattern,
}

impl StatusLine {
    pub fn set_message(&mut self, message: Option<String>) {
        self.message = message;
    }

    pub fn has_prompt(&self) -> bool {
        self.prompt.is_some()
    }

    pub fn get_prompt_kind(&self) -> Option<PromptKind> {
        self.prompt.as_ref().map(|prompt| prompt.kind)
    }

    pub fn open_grep_prompt(&mut self, scope: GrepScope) {
        let subject = if scope == GrepScope::Function { "this function" } else { "every function" };
        let text = self.prompt.take().map_or_default(|prompt| prompt.text);
        self.prompt =
            Some(Prompt { kind: PromptKind::Grep(scope), label: format!("grep the passes of {subject}: "), text });
    }

    pub fn open_prompt(&mut self, kind: PromptKind, label: String) {
        self.prompt = Some(Prompt { kind, label, text: String::new() });
    }

    /// The last accepted search, or an empty string.
    pub fn search_text(&self) -> &str {
        &self.search_text
    }

    pub fn clear_search(&mut self) {
        (self.search_text, self.highlight) = Default::default();
    }

    pub fn highlight(&self) -> &SearchPattern {
        &self.highlight
    }

    /// Returns the prompt if `key` accepts it.
    pub fn handle_key(&mut self, key: Key) -> Option<Prompt> {
        let accepted = self.edit_prompt(key);
        let typed = self.prompt.as_ref().filter(|prompt| prompt.kind == PromptKind::Search);
        self.highlight = SearchPattern::new(typed.map_or(&self.search_text, |prompt| &prompt.text));
        accepted
    }

    fn edit_prompt(&mut self, key: Key) -> Option<Prompt> {
        if edit_text(&mut self.prompt.as_mut()?.text, key) {
            return None;
        }
        let action = find_action(key)?;
        if let (Action::CycleFocus(_), Some(PromptKind::Grep(scope))) = (action, self.get_prompt_kind()) {
            self.open_grep_prompt(if scope == GrepScope::Build { GrepScope::Function } else { GrepScope::Build });
        }
        let prompt = self.prompt.take_if(|_| matches!(action, Action::Follow | Action::Close))?;
        if action == Action::Follow && prompt.kind == PromptKind::Search && !prompt.text.is_empty() {
            self.search_text.clone_from(&prompt.text);
        }
        (action == Action::Follow).then_some(prompt)
    }

    /// Returns the position of the text cursor, if there is a prompt.
    pub fn draw(&self, mode: InputMode, area: Rect, buffer: &mut Buffer) -> Option<Position> {
        let hints = render_key_hints(mode, area.width as usize);
        let Some(Prompt { label, text, .. }) = &self.prompt else {
            let message = self.message.as_ref().map(|message| style_text(format!(" {message}"), theme::WARNING));
            draw_line(message.map_or(hints, Line::from), area, buffer);
            return None;
        };
        let line = Line::from(vec![style_text(format!(" {label}"), theme::KEY), style_text(text, theme::PLAIN)]);
        let text_cursor = Position::new(area.x.saturating_add(line.width() as u16), area.y);
        draw_justified(line, hints, area, buffer);
        Some(text_cursor)
    }
}

/// Two spaces separate the hints, or one if only that makes room for all of the main ones.
fn render_key_hints(mode: InputMode, width: usize) -> Line<'static> {
    let fit_hints = |padding: &str| {
        let render_hint = |(keys, label)| {
            [style_text(format!(" {keys}"), theme::KEY), style_text(format!(" {label}{padding}"), theme::FAINT)]
        };
        let mut hints: Vec<[Span; 2]> = iter_key_hints(mode).map(render_hint).collect();
        while hints.len() > PINNED_HINT_COUNT && hints.iter().flatten().map(Span::width).sum::<usize>() > width {
            hints.remove(hints.len() - PINNED_HINT_COUNT - 1);
        }
        hints
    };
    let hints = [" ", ""].into_iter().map(fit_hints).find(|hints| hints.len() >= MAIN_HINT_COUNT);
    hints.unwrap_or_else(|| fit_hints(" ")).into_iter().flatten().collect()
}
