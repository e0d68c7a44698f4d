//! Renders an error or warning with its source line and a caret.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::c::{CompileError, Validity};
use crate::text::{SourceFile, escape_controls};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{text}")]
pub struct RenderedDiagnostic {
    pub error: CompileError,
    text: String,
}

impl RenderedDiagnostic {
    /// `gcc_command` compiles the same input with GCC.
    pub(super) fn error(error: CompileError, source: &SourceFile, gcc_command: &str) -> RenderedDiagnostic {
        let command = escape_controls(gcc_command);
        let help = match error.validity {
            Validity::Invalid => None,
            Validity::Valid => Some(format!("this construct is valid C; to compile it with GCC, run `{command}`")),
            Validity::Unknown => Some(format!("if this is valid C, compile it with GCC: `{command}`")),
        };
        RenderedDiagnostic::new(Level::ERROR, error, source, help)
    }

    pub(super) fn warning(error: CompileError, source: &SourceFile) -> RenderedDiagnostic {
        RenderedDiagnostic::new(Level::WARNING, error, source, None)
    }

    fn new(level: Level, error: CompileError, source: &SourceFile, help: Option<String>) -> RenderedDiagnostic {
        let path = source.path.to_string_lossy();
        let path = escape_controls(&path);
        let span = source.get_line_span(error.position.line).unwrap_or_default();
        let line = &source.text()[span];
        let start = source
            .find_offset(error.position.line, error.position.column)
            .map_or(line.len(), |position| position - span.start as usize);
        let caret = AnnotationKind::Primary.span(start..line.ceil_char_boundary(start + 1));
        let snippet = Snippet::source(line).line_start(error.position.line as usize).path(&*path).annotation(caret);
        let report =
            level.primary_title(&error.message).element(snippet).elements(help.map(|help| Level::HELP.message(help)));
        let text = Renderer::plain().render(&[report]);
        RenderedDiagnostic { error, text }
    }
}
