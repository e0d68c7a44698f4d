//! Reads a file line by line, executes its directives, and expands the text between them.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::condition::{ConditionalSection, SectionState, evaluate_condition, replace_defined_operators};
use super::expander::{MacroExpander, TextArena, escape_quotes};
use super::macros::Macro;
use super::prototypes::remove_unused_prototypes;
use super::sources::SourceSet;
use crate::c::parse::MAX_DEPTH;
use crate::c::token::{CToken, CTokenKind, classify_token, lex_all};
use crate::c::{CompileError, SourcePosition, headers};
use crate::target::DataLayout;
use crate::text::SourceFile;

/// Each token takes about 2 KB of dumps.
const MAX_OUTPUT_TOKENS: usize = 750_000;
const MAX_EXPANSION_STEPS: usize = 4_000_000;
/// The total size of the files, counted once for each inclusion.
const MAX_SOURCE_BYTES: usize = 8 << 20;
const MAX_INCLUSION_COUNT: usize = 10_000;
const MAX_INCLUDE_DEPTH: usize = 200;

/// The first words of the pragmas that do not affect the meaning of a program.
const IGNORED_PRAGMAS: [&[&str]; 11] = [
    &["GCC", "diagnostic"],
    &["GCC", "ivdep"],
    &["GCC", "system_header"],
    &["GCC", "unroll"],
    &["STDC"],
    &["clang"],
    &["endregion"],
    &["message"],
    &["omp"],
    &["region"],
    &["warning"],
];

#[derive(Clone, Debug, Default)]
pub struct PreprocessorOptions {
    /// The `-I` directories, in search order.
    pub include_directories: Vec<PathBuf>,
    /// In command-line order.
    pub macros: Vec<MacroOption>,
}

#[derive(Clone, Debug)]
pub enum MacroOption {
    /// The value of `-D`: `NAME` or `NAME=BODY`.
    Define(String),
    /// The value of `-U`.
    Undefine(String),
}

impl MacroOption {
    /// Extracts the `-D` and `-U` options of a GCC command. `None` if it is empty or may define macros in another way.
    pub fn parse_command(command: &[String]) -> Option<Vec<MacroOption>> {
        let (mut arguments, mut options) = (command.split_first()?.1.iter(), Vec::new());
        let indirect_options = ["-include", "-imacros", "-Wp,", "-Xpreprocessor", "-specs", "--", "@"];
        while let Some(argument) = arguments.next() {
            let (name, joined) = argument.split_at_checked(2).unwrap_or_default();
            let mut take_value = || if joined.is_empty() { arguments.next().cloned() } else { Some(joined.to_owned()) };
            match name {
                "-D" => options.push(MacroOption::Define(take_value()?)),
                "-U" => options.push(MacroOption::Undefine(take_value()?)),
                _ if indirect_options.iter().any(|prefix| argument.starts_with(prefix)) => return None,
                _ => {}
            }
        }
        Some(options)
    }
}

/// Returns the tokens of the main file of `sources`, and the warnings.
pub fn preprocess<'a>(
    sources: &'a SourceSet<'a>,
    arena: &'a TextArena,
    options: &PreprocessorOptions,
    layout: DataLayout,
) -> Result<(Vec<CToken<'a>>, Vec<CompileError>), CompileError> {
    let mut preprocessor = Preprocessor {
        sources,
        arena,
        include_directories: &options.include_directories,
        layout,
        macros: FxHashMap::default(),
        expander: MacroExpander::new(arena, MAX_EXPANSION_STEPS),
        once_only_paths: FxHashSet::default(),
        source_bytes: 0,
        inclusion_count: 0,
        output: Vec::new(),
        header_ranges: Vec::new(),
        warnings: Vec::new(),
    };
    preprocessor.process_built_in_header(headers::PREDEFINED_HEADER, SourcePosition::START, 0)?;
    let command_line = format_command_line(&options.macros);
    for index in [sources.add_file(SourceFile::new(Path::new("<command-line>"), &command_line)), 0] {
        preprocessor.process_user_file(index, SourcePosition::START, 0)?;
    }
    Ok((remove_unused_prototypes(&preprocessor.output, &preprocessor.header_ranges), preprocessor.warnings))
}

/// Returns the directives that have the effect of `options`.
pub fn format_command_line(options: &[MacroOption]) -> String {
    options.iter().map(format_directive).collect()
}

fn format_directive(option: &MacroOption) -> String {
    match option {
        MacroOption::Define(definition) => {
            let first_line = definition.lines().next().unwrap_or_default();
            let (name, body) = first_line.split_once('=').unwrap_or((first_line, "1"));
            format!("#define {name} {body} \n")
        }
        MacroOption::Undefine(name) => format!("#undef {name} \n"),
    }
}

struct Preprocessor<'a, 'o> {
    sources: &'a SourceSet<'a>,
    arena: &'a TextArena,
    include_directories: &'o [PathBuf],
    layout: DataLayout,
    macros: FxHashMap<&'a str, Rc<Macro<'a>>>,
    expander: MacroExpander<'a>,
    /// The files in which `#pragma once` was seen.
    once_only_paths: FxHashSet<PathBuf>,
    source_bytes: usize,
    inclusion_count: usize,
    output: Vec<CToken<'a>>,
    /// The parts of `output` that came from built-in headers.
    header_ranges: Vec<Range<usize>>,
    warnings: Vec<CompileError>,
}

/// The state of one inclusion of a file.
struct OpenFile<'a> {
    path: &'a Path,
    /// What `#pragma once` records: the canonical path, or the name of a built-in header.
    identity: PathBuf,
    depth: usize,
    sections: Vec<ConditionalSection>,
    /// The value of `__FILE__`, and the difference between `__LINE__` and the real line. `#line` sets both.
    presumed_name: &'a str,
    line_offset: i64,
}

impl<'a> Preprocessor<'a, '_> {
    fn process_user_file(&mut self, index: u32, position: SourcePosition, depth: usize) -> Result<(), CompileError> {
        let source = self.sources.get_file(index);
        let identity = source.path.canonicalize().unwrap_or_else(|_| source.path.clone());
        self.process_file(source, identity, position, depth, |token| token.position.file = index)
    }

    /// The tokens get the position of the `#include`, because the user cannot open a built-in header.
    fn process_built_in_header(
        &mut self,
        name: &str,
        position: SourcePosition,
        depth: usize,
    ) -> Result<(), CompileError> {
        if self.once_only_paths.contains(Path::new(name)) {
            return Ok(());
        }
        let Some(header) = headers::find_header(name, self.layout) else {
            return position.reject_unrecognized(format!(
                "`{name}` is not in the include path, and is not a built-in header: {}",
                headers::format_header_names()
            ));
        };
        let source = self.sources.get_file(self.sources.add_file(header));
        let (start, range_count) = (self.output.len(), self.header_ranges.len());
        self.process_file(source, name.into(), position, depth, |token| token.position = position)?;
        // This range includes those of the nested headers.
        self.header_ranges.truncate(range_count);
        self.header_ranges.push(start..self.output.len());
        Ok(())
    }

    fn process_file(
        &mut self,
        source: &'a SourceFile,
        identity: PathBuf,
        position: SourcePosition,
        depth: usize,
        relocate: impl Fn(&mut CToken),
    ) -> Result<(), CompileError> {
        if self.once_only_paths.contains(&identity) {
            return Ok(());
        }
        self.count_inclusion(source, position, depth)?;
        let mut tokens: Vec<CToken> = lex_all(source).collect();
        tokens.iter_mut().for_each(relocate);
        check_line_splices(&tokens, source)?;
        let presumed_name = self.arena.push_get(format!("\"{}\"", escape_quotes(&source.path.to_string_lossy())));
        let mut file =
            OpenFile { path: &source.path, identity, depth, sections: Vec::new(), presumed_name, line_offset: 0 };
        // A macro invocation may span lines, so text is expanded only when a directive ends it.
        let mut text = Vec::new();
        for line in tokens.split(|token| token.kind == CTokenKind::Newline) {
            match line {
                [hash] if hash.text == "#" => {}
                [hash, name, operands @ ..] if hash.text == "#" => {
                    self.emit_text(&std::mem::take(&mut text), &file)?;
                    self.process_directive(name, operands, &mut file)?;
                }
                _ if file.is_active() => text.extend(line),
                _ => {}
            }
        }
        self.emit_text(&text, &file)?;
        file.sections.last().map_or(Ok(()), |open| open.position.reject("unterminated conditional: missing `#endif`"))
    }

    fn count_inclusion(
        &mut self,
        source: &SourceFile,
        position: SourcePosition,
        depth: usize,
    ) -> Result<(), CompileError> {
        self.source_bytes += source.text().len();
        self.inclusion_count += 1;
        if depth > MAX_INCLUDE_DEPTH {
            position.reject(format!("`#include` is nested more than {MAX_INCLUDE_DEPTH} deep"))
        } else if self.source_bytes > MAX_SOURCE_BYTES {
            position.reject_unsupported(&format!("more than {} MB of source text", MAX_SOURCE_BYTES >> 20))
        } else if self.inclusion_count > MAX_INCLUSION_COUNT {
            position.reject_unsupported(&format!("more than {MAX_INCLUSION_COUNT} inclusions"))
        } else {
            Ok(())
        }
    }

    fn emit_text(&mut self, text: &[CToken<'a>], file: &OpenFile<'a>) -> Result<(), CompileError> {
        let expanded = self.expand_macros(text, file)?;
        self.output.extend(expanded);
        self.output.get(MAX_OUTPUT_TOKENS).map_or(Ok(()), |excess| {
            excess.position.reject_unsupported(&format!("more than {MAX_OUTPUT_TOKENS} tokens"))
        })
    }

    fn expand_macros(&mut self, tokens: &[CToken<'a>], file: &OpenFile<'a>) -> Result<Vec<CToken<'a>>, CompileError> {
        self.expander.expand(tokens, &|name| {
            let value = match name.text {
                "__FILE__" => name.replace_with(CTokenKind::String, file.presumed_name),
                "__LINE__" => {
                    let line = i64::from(name.position.line) + file.line_offset;
                    name.replace_with(CTokenKind::Number, self.arena.push_get(line.to_string()))
                }
                _ => return self.macros.get(name.text).cloned(),
            };
            Macro::parse(&[value]).ok().map(Rc::new)
        })
    }

    fn is_defined(&self, name: &CToken) -> bool {
        self.macros.contains_key(name.text) || matches!(name.text, "__FILE__" | "__LINE__")
    }

    fn process_directive(
        &mut self,
        directive: &CToken<'a>,
        operands: &[CToken<'a>],
        file: &mut OpenFile<'a>,
    ) -> Result<(), CompileError> {
        let position = directive.position;
        match (directive.text, operands) {
            ("if" | "ifdef" | "ifndef", _) => {
                let state = if file.is_active() { SectionState::Searching } else { SectionState::Finished };
                file.sections.push(ConditionalSection { position, state, has_else: false });
                return self.start_group(directive, operands, file);
            }
            ("elif" | "elifdef" | "elifndef" | "else", _) => return self.start_group(directive, operands, file),
            ("endif", _) => _ = file.sections.pop().ok_or(position.make_error("`#endif` without `#if`"))?,
            _ if !file.is_active() => {}
            ("define", [name, definition @ ..]) if name.is_identifier() => {
                self.macros.insert(name.text, Rc::new(Macro::parse(definition)?));
            }
            ("undef", [name, ..]) if name.is_identifier() => drop(self.macros.remove(name.text)),
            ("define" | "undef", _) => return position.reject(format!("`#{}` expects a macro name", directive.text)),
            ("include", _) => return self.include_header(operands, position, file),
            ("line", _) => return self.set_presumed_line(operands, position, file),
            ("error", _) => return position.reject(format!("#error {}", join_tokens(operands))),
            ("warning", _) => self.warnings.push(position.make_error(format!("#warning {}", join_tokens(operands)))),
            ("pragma", [CToken { text: "once", .. }]) => _ = self.once_only_paths.insert(file.identity.clone()),
            ("pragma", _) if is_ignored_pragma(operands) => {}
            ("pragma", _) => return position.reject_unsupported(&format!("`#pragma {}`", join_tokens(operands))),
            (other, _) => return position.reject_unrecognized(format!("unknown directive `#{other}`")),
        }
        Ok(())
    }

    /// Starts a group of the innermost section. The condition is evaluated only if no earlier one was true.
    fn start_group(
        &mut self,
        directive: &CToken<'a>,
        operands: &[CToken<'a>],
        file: &mut OpenFile<'a>,
    ) -> Result<(), CompileError> {
        let (name, position) = (directive.text, directive.position);
        let Some(mut section) = file.sections.pop() else { return position.reject(format!("`#{name}` without `#if`")) };
        if std::mem::replace(&mut section.has_else, name == "else") {
            return position.reject(format!("`#{name}` after `#else`"));
        }
        if section.state != SectionState::Searching {
            section.state = SectionState::Finished;
        } else if self.test_condition(directive, operands, file)? {
            section.state = SectionState::Active;
        }
        file.sections.push(section);
        Ok(())
    }

    fn test_condition(
        &mut self,
        directive: &CToken,
        operands: &[CToken<'a>],
        file: &OpenFile<'a>,
    ) -> Result<bool, CompileError> {
        match (directive.text, operands) {
            ("else", _) => Ok(true),
            ("if" | "elif", _) => {
                let tokens = replace_defined_operators(operands, |name| self.is_defined(name))?;
                evaluate_condition(self.expand_macros(&tokens, file)?, directive.position, self.layout, MAX_DEPTH)
            }
            (test, [name, ..]) if name.is_identifier() => Ok(self.is_defined(name) != test.ends_with("ndef")),
            (test, _) => directive.position.reject(format!("`#{test}` expects a macro name")),
        }
    }

    fn include_header(
        &mut self,
        operands: &[CToken<'a>],
        directive_position: SourcePosition,
        file: &OpenFile<'a>,
    ) -> Result<(), CompileError> {
        let position = operands.first().map_or(directive_position, |first| first.position);
        let spelling = match operands {
            [first, ..] if first.is_identifier() => join_tokens(&self.expand_macros(operands, file)?),
            _ => join_tokens(operands),
        };
        let (name, own_directory) = match (spelling.strip_circumfix('"', '"'), spelling.strip_circumfix('<', '>')) {
            (Some(name), _) => (name, file.path.parent()),
            (_, Some(name)) => (name, None),
            _ => return position.reject("`#include` expects \"FILE\" or <FILE>"),
        };
        for directory in own_directory.into_iter().chain(self.include_directories.iter().map(PathBuf::as_path)) {
            let path = directory.join(name);
            match self.sources.read_header(&path) {
                Ok(Some(index)) => return self.process_user_file(index, position, file.depth + 1),
                Ok(None) => {}
                Err(error) => return position.reject(format!("cannot read `{}`: {error}", path.display())),
            }
        }
        self.process_built_in_header(name, position, file.depth + 1)
    }

    /// Positions in dumps and diagnostics stay those of the real file.
    fn set_presumed_line(
        &mut self,
        operands: &[CToken<'a>],
        position: SourcePosition,
        file: &mut OpenFile<'a>,
    ) -> Result<(), CompileError> {
        let operands = self.expand_macros(operands, file)?;
        let Some(line) = operands.first().and_then(|number| number.text.parse::<u32>().ok()) else {
            return position.reject("`#line` expects a line number");
        };
        file.line_offset = i64::from(line) - i64::from(position.line + 1);
        if let Some(name) = operands.get(1).filter(|name| name.kind == CTokenKind::String) {
            file.presumed_name = name.text;
        }
        Ok(())
    }
}

impl OpenFile<'_> {
    fn is_active(&self) -> bool {
        self.sections.last().is_none_or(|section| section.state == SectionState::Active)
    }
}

fn is_ignored_pragma(operands: &[CToken]) -> bool {
    let words: Vec<&str> = operands.iter().map(|token| token.text).collect();
    words.is_empty() || IGNORED_PRAGMAS.iter().any(|prefix| words.starts_with(prefix))
}

fn join_tokens(tokens: &[CToken]) -> String {
    let parts = tokens.iter().flat_map(|token| [if token.has_leading_space { " " } else { "" }, token.text]);
    parts.collect::<String>().trim_start().to_owned()
}

/// The lexer reads a backslash and a newline as white space, which would split a token that contains them.
fn check_line_splices(tokens: &[CToken], source: &SourceFile) -> Result<(), CompileError> {
    let is_split = |[left, right]: &&[CToken; 2]| {
        let gap = &source.text()[left.span.end as usize..right.span.start as usize];
        gap == "\\\n" && classify_token(&[left.text, right.text].concat()).is_some()
    };
    let split = tokens.array_windows().find(is_split);
    split.map_or(Ok(()), |[left, _]| left.position.reject_unsupported("a line continuation inside a token"))
}
