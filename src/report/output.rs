//! All output passes through here and is escaped, so that dump text cannot act as a terminal escape sequence.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use serde::{Deserialize, Serialize};

use crate::text::escape_controls;

/// The role of some text, which selects a color from the terminal's palette.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextStyle {
    Plain,
    Heading,
    Dim,
    Name,
    Success,
    Failure,
    /// The changed words within an added line.
    AddedWords,
    RemovedWords,
}

impl TextStyle {
    fn get_sgr_code(self) -> Option<&'static str> {
        Some(match self {
            TextStyle::Plain => return None,
            TextStyle::Heading => "1",
            TextStyle::Dim => "2",
            TextStyle::Name => "36",
            TextStyle::Success => "32",
            TextStyle::Failure => "31",
            TextStyle::AddedWords => "32;7",
            TextStyle::RemovedWords => "31;7",
        })
    }
}

pub struct Output {
    sink: Sink,
    pub has_color: bool,
    is_terminal: bool,
}

enum Sink {
    Stdout(BufWriter<Stdout>),
    Memory { width: usize, captured: CapturedOutput },
}

/// Everything about an output that affects its text.
#[derive(Clone, Copy, Hash)]
pub struct OutputFormat {
    has_color: bool,
    width: usize,
}

/// What a command printed, for printing later.
#[derive(Default, Serialize, Deserialize)]
pub struct CapturedOutput {
    text: String,
    messages: Vec<String>,
}

impl Output {
    pub fn new(has_color: bool) -> Output {
        Output {
            sink: Sink::Stdout(BufWriter::with_capacity(64 << 10, io::stdout())),
            has_color,
            is_terminal: io::stdout().is_terminal(),
        }
    }

    /// Creates an output that keeps its text and messages for [`Self::into_captured`].
    pub fn new_captured(OutputFormat { has_color, width }: OutputFormat) -> Output {
        Output { sink: Sink::Memory { width, captured: CapturedOutput::default() }, has_color, is_terminal: false }
    }

    pub fn into_captured(self) -> CapturedOutput {
        match self.sink {
            Sink::Stdout(_) => CapturedOutput::default(),
            Sink::Memory { captured, .. } => captured,
        }
    }

    pub fn replay(&mut self, captured: &CapturedOutput) -> io::Result<()> {
        self.write_raw(&captured.text)?;
        captured.messages.iter().for_each(|message| self.print_message(message));
        self.flush_if_terminal()
    }

    pub fn get_format(&self) -> OutputFormat {
        OutputFormat { has_color: self.has_color, width: self.get_width() }
    }

    /// Prints a diagnostic after the text so far. A command that runs on a project's units must use this.
    pub fn print_message(&mut self, message: &str) {
        match &mut self.sink {
            Sink::Stdout(writer) => {
                // The next write or flush reports the error.
                let _ = writer.flush();
                print_message(message);
            }
            Sink::Memory { captured, .. } => captured.messages.push(message.to_owned()),
        }
    }

    fn write_raw(&mut self, text: &str) -> io::Result<()> {
        match &mut self.sink {
            Sink::Stdout(writer) => writer.write_all(text.as_bytes())?,
            Sink::Memory { captured, .. } => captured.text.push_str(text),
        }
        Ok(())
    }

    pub fn write_styled(&mut self, style: TextStyle, text: &str) -> io::Result<()> {
        match style.get_sgr_code().filter(|_| self.has_color && !text.is_empty()) {
            Some(code) => self.write_raw(&format!("\x1b[{code}m{}\x1b[0m", escape_controls(text))),
            None => self.write_raw(&escape_controls(text)),
        }
    }

    pub fn write_plain(&mut self, text: &str) -> io::Result<()> {
        self.write_styled(TextStyle::Plain, text)
    }

    pub fn write_line(&mut self, parts: &[(TextStyle, &str)]) -> io::Result<()> {
        parts.iter().try_for_each(|&(style, text)| self.write_styled(style, text))?;
        self.write_plain("\n")
    }

    /// Writes `object` as one line of JSON.
    pub fn write_json(&mut self, object: &impl Serialize) -> io::Result<()> {
        let mut text = serde_json::to_string(object)?;
        // JSON escapes only the C0 control characters, but a terminal also interprets DEL and the C1 range.
        if escape_controls(&text).len() != text.len() {
            let escape = |character: char| match character.to_string() {
                plain if escape_controls(&plain) == plain => plain,
                _ => format!("\\u{:04x}", u32::from(character)),
            };
            text = text.chars().map(escape).collect();
        }
        self.write_raw(&(text + "\n"))
    }

    /// Returns the terminal width in columns, or a default if the output is redirected.
    pub fn get_width(&self) -> usize {
        if let Sink::Memory { width, .. } = self.sink {
            return width;
        }
        let size = self.is_terminal.then(crossterm::terminal::size).and_then(Result::ok);
        size.map(|(columns, _)| usize::from(columns)).filter(|&columns| columns >= 40).unwrap_or(120)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if let Sink::Stdout(writer) = &mut self.sink { writer.flush() } else { Ok(()) }
    }

    /// Flushes only for a terminal, where latency matters more than throughput.
    pub fn flush_if_terminal(&mut self) -> io::Result<()> {
        if self.is_terminal { self.flush() } else { Ok(()) }
    }
}

/// Prints a diagnostic of dumpview to standard error.
pub fn print_message(message: &str) {
    print_to_stderr(&format!("dumpview: {message}"));
}

/// Prints another program's output to standard error.
pub fn print_to_stderr(text: &str) {
    if !text.trim().is_empty() {
        // A failure to write to standard error cannot be reported.
        let _ = writeln!(io::stderr(), "{}", escape_controls(text.trim_end()));
    }
}
