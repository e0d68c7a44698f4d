//! Extracts the compiler invocation from a line of a build log. No shell ever runs.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::lexer::{Token, Word};
use super::options::{GccOption, OptionKind, has_separate_operand};
use crate::driver::error::DriverError;
use crate::driver::language::SourceLanguage;

/// Caches and distributors, which write to their own directories and return no dumps.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];
/// Commands that may precede the compiler and do not affect it.
const PRELUDE_COMMANDS: [&str; 5] = [":", "set", "echo", "mkdir", "rm"];
const DRIVER_NAMES: [&str; 11] = ["gcc", "g++", "cc", "c++", "xgcc", "xg++", "gfortran", "f95", "gdc", "gccgo", "gm2"];

/// `[cd DIRECTORY &&] [NAME=VALUE]... [PROGRAM]... [ARGUMENT]...`, without redirections and later commands.
#[derive(Debug, Default)]
pub struct ShellCommand {
    pub directory: Option<PathBuf>,
    pub environment: Vec<(String, String)>,
    /// The compiler, after any wrapper such as `nice -n 5`.
    pub program: Vec<OsString>,
    pub arguments: Vec<OsString>,
}

impl ShellCommand {
    pub fn parse(tokens: Vec<Token>) -> Result<ShellCommand, DriverError> {
        let mut command = ShellCommand::default();
        for simple_command in split_simple_commands(tokens) {
            let words = strip_log_prefix(&simple_command);
            let assignment_count = words.iter().map_while(|word| parse_assignment(&word.text)).count();
            match words.split_at(assignment_count) {
                // Without `export`, only a variable that is already in the environment reaches the compiler.
                (assignments, []) => command.add_variables(assignments, |name| env::var_os(name).is_some())?,
                (_, [name, assignments @ ..]) if name.text == "export" => {
                    command.add_variables(assignments, |_| true)?
                }
                (_, [name, directory]) if name.text == "cd" => {
                    command.directory.get_or_insert_default().push(get_literal_text(directory)?);
                }
                (_, [name, ..]) if PRELUDE_COMMANDS.iter().any(|prelude| name.text == *prelude) => {}
                (assignments, invocation) => {
                    command.add_variables(assignments, |_| true)?;
                    command.set_invocation(invocation)?;
                    break;
                }
            }
        }
        Ok(command)
    }

    fn add_variables(&mut self, assignments: &[Word], is_exported: impl Fn(&str) -> bool) -> Result<(), DriverError> {
        for word in assignments {
            if let Some(variable) = parse_assignment(&word.text).filter(|(name, _)| is_exported(name)) {
                get_literal_text(word)?;
                self.environment.push(variable);
            }
        }
        Ok(())
    }

    fn set_invocation(&mut self, words: &[Word]) -> Result<(), DriverError> {
        reject_expansions(words)?;
        self.program = words.iter().map(|word| word.text.clone()).collect();
        self.arguments = self.program.split_off(count_program_words(&self.program));
        if self.program.len() > 1 {
            self.program.retain(|word| !LAUNCHERS.contains(&get_program_name(word)));
        }
        Ok(())
    }
}

fn split_simple_commands(tokens: Vec<Token>) -> Vec<Vec<Word>> {
    let (mut commands, mut current) = (Vec::new(), Vec::<Word>::new());
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        match token {
            Token::Word(word) => current.push(word),
            Token::Redirection => _ = tokens.next_if(|next| matches!(next, Token::Word(_))),
            // No command starts with an argument, so such a line continues the previous one.
            Token::Newline
                if current.last().is_some_and(|last| has_separate_operand(&last.text.to_string_lossy()))
                    || matches!(tokens.peek(), Some(Token::Newline))
                    || matches!(tokens.peek(), Some(Token::Word(next)) if is_argument(&next.text)) => {}
            Token::Newline | Token::Separator => commands.push(std::mem::take(&mut current)),
        }
    }
    commands.push(current);
    commands
}

/// Strips Ninja's `[2/3]` and libtool's `libtool: compile:`.
fn strip_log_prefix(words: &[Word]) -> &[Word] {
    let is_progress = |word: &Word| word.text.to_string_lossy().strip_circumfix('[', ']').is_some();
    match words {
        [progress, rest @ ..] if is_progress(progress) => rest,
        [tool, mode, rest @ ..] if tool.text == "libtool:" && mode.text == "compile:" => rest,
        _ => words,
    }
}

fn get_literal_text(word: &Word) -> Result<&OsStr, DriverError> {
    if word.needs_expansion {
        return Err(DriverError::ShellExpansion(word.text.to_string_lossy().into_owned()));
    }
    Ok(&word.text)
}

/// Fails if a word needs expansion, unless it belongs to a discarded option such as Automake's `-MF $depbase.Tpo`.
fn reject_expansions(mut words: &[Word]) -> Result<(), DriverError> {
    while let [first, rest @ ..] = words {
        let option = GccOption::parse(first.text.clone(), &mut rest.iter().map(|word| word.text.clone())).ok();
        let (option_words, remaining) = words.split_at(option.as_ref().map_or(1, |option| option.arguments.len()));
        if option.is_none_or(|option| !matches!(option.kind, OptionKind::Discarded | OptionKind::Assembler)) {
            option_words.iter().try_for_each(|word| get_literal_text(word).map(drop))?;
        }
        words = remaining;
    }
    Ok(())
}

fn is_argument(word: &OsStr) -> bool {
    word.to_string_lossy().starts_with(['-', '@']) || is_input_file(Path::new(word))
}

fn parse_assignment(word: &OsStr) -> Option<(String, String)> {
    let (name, value) = word.to_str()?.split_once('=')?;
    let is_identifier = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_identifier.then(|| (name.to_owned(), value.to_owned()))
}

/// The program extends to the first GCC driver, if there is one, and from there to the first option or input file.
fn count_program_words(words: &[OsString]) -> usize {
    if words.first().is_none_or(|word| is_argument(word)) {
        return 0;
    }
    let is_driver_at = |&index: &usize| {
        let is_operand = index > 0 && has_separate_operand(&words[index - 1].to_string_lossy());
        !is_operand && !is_argument(&words[index]) && is_driver_name(get_program_name(&words[index]))
    };
    let start = (0..words.len()).find(is_driver_at).unwrap_or(0);
    start + words[start..].iter().take_while(|word| !is_argument(word)).count()
}

fn get_program_name(word: &OsStr) -> &str {
    Path::new(word).file_name().and_then(OsStr::to_str).unwrap_or_default().trim_suffix(".exe")
}

/// Accepts a target prefix and a version suffix, as in `arm-none-eabi-gcc-12`.
fn is_driver_name(name: &str) -> bool {
    name.split('-').any(|part| DRIVER_NAMES.contains(&part))
}

/// Whether the extension of `path` is that of a source, assembly, object or library file.
pub fn is_input_file(path: &Path) -> bool {
    let extension = path.extension().and_then(OsStr::to_str).unwrap_or_default();
    SourceLanguage::from_path(path).is_some()
        || matches!(extension, "s" | "S" | "o" | "obj" | "lo" | "a" | "so" | "dylib" | "cppm" | "ixx")
}
