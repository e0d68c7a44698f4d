//! Executes the directives of a translation unit, with the built-in compiler's macro expander and `#if` evaluator.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::directives::{Directive, list_directives};
use super::macro_table::{
    FileSpan, MAX_DEPTH, MacroChange, MacroState, MacroTable, ScannedFile, SourcePoint, UnreadMacros,
};
use crate::c::headers::{FREESTANDING_HEADERS, find_header, is_standard_header};
use crate::c::preprocess::{
    MacroExpander, MacroOption, TextArena, evaluate_condition, format_command_line, replace_defined_operators,
};
use crate::c::token::CToken;
use crate::target::DataLayout;
use crate::text::SourceFile;

const MAX_INCLUDE_DEPTH: usize = 32;
/// Headers without guards can include each other exponentially often.
const MAX_DIRECTIVE_COUNT: usize = 1 << 20;
const MAX_EXPANSION_STEPS: usize = 2_000;

/// `files` are the main source and its headers. `options` is `None` if the command line is unknown.
pub fn build_macro_table(files: &[Arc<SourceFile>], options: Option<&[MacroOption]>, layout: DataLayout) -> MacroTable {
    let command_line = SourceFile::new(Path::new("<command-line>"), format_command_line(options.unwrap_or_default()));
    let standard_headers = FREESTANDING_HEADERS.iter().filter_map(|name| find_header(name, layout));
    let sources = standard_headers.chain([command_line]).map(Arc::new).chain(files.iter().cloned()).collect_vec();
    let main_index = sources.len() - files.len();
    let describe_file = |(index, source): (usize, &Arc<SourceFile>)| ScannedFile {
        source: source.clone(),
        is_built_in: index + 1 < main_index,
        points: Vec::new(),
        is_repeated: false,
    };
    let directives = sources.iter().map(|source| list_directives(source.text())).collect_vec();
    let unread_macros = if options.is_some() { UnreadMacros::Predefined } else { UnreadMacros::Any };
    let mut preprocessor = PartialPreprocessor {
        table: MacroTable { files: sources.iter().enumerate().map(describe_file).collect(), ..MacroTable::default() },
        directives: &directives,
        layout,
        point: SourcePoint { unread_macros, ..SourcePoint::default() },
        directive_count: 0,
    };
    (0..sources.len().min(main_index + 1)).for_each(|file_index| preprocessor.process_file(file_index, 0));
    preprocessor.table
}

struct PartialPreprocessor<'a> {
    table: MacroTable,
    /// Indexed by file.
    directives: &'a [Vec<Directive<'a>>],
    layout: DataLayout,
    point: SourcePoint,
    directive_count: usize,
}

/// An open `#if`, `#ifdef` or `#ifndef`.
struct OpenSection {
    outer: SourcePoint,
    /// Whether an earlier group was compiled. `None` if that is undecided.
    has_compiled_group: Option<bool>,
}

impl PartialPreprocessor<'_> {
    fn process_file(&mut self, file_index: usize, depth: usize) {
        let (directives, start) = (&self.directives[file_index], self.point);
        let (mut sections, mut points) = (Vec::<OpenSection>::new(), vec![(0, start)]);
        self.directive_count += directives.len();
        for (index, directive) in directives.iter().enumerate() {
            match directive.name {
                "if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" | "else" => {
                    let has_compiled_group = Some(self.point.is_skipped);
                    let opened = OpenSection { outer: self.point, has_compiled_group };
                    sections.extend(directive.name.starts_with("if").then_some(opened));
                    let Some(section) = sections.last_mut() else { continue };
                    self.start_group(section, file_index, &directives[index..]);
                }
                "endif" => sections.pop().into_iter().for_each(|section| self.leave_group(section.outer)),
                _ if self.point.is_skipped => continue,
                "define" => {
                    self.change_macro(directive.subject, Some(FileSpan { file_index, span: directive.operands }));
                }
                "undef" => self.change_macro(directive.subject, None),
                // The path stands for an include guard.
                "pragma" if directive.subject == "once" => {
                    let path = self.table.files[file_index].source.path.to_string_lossy().into_owned();
                    self.change_macro(&path, Some(FileSpan { file_index, span: directive.operands }));
                }
                "include" | "include_next" | "import" => self.include_header(file_index, directive, depth),
                _ => continue,
            }
            points.push((directive.operands.end, self.point));
        }
        self.leave_group(start);
        let earlier_start = self.table.files[file_index].points.first().map(|&(_, point)| point);
        let is_repeated = earlier_start.is_some_and(|earlier| self.table.is_implied(earlier, start));
        let file = &mut self.table.files[file_index];
        (file.points, file.is_repeated) = (points, file.is_repeated || is_repeated);
    }

    fn leave_group(&mut self, outer: SourcePoint) {
        (self.point.group, self.point.is_skipped) = (outer.group, outer.is_skipped);
    }

    /// `directives` starts with the one that starts the group.
    fn start_group(&mut self, section: &mut OpenSection, file_index: usize, directives: &[Directive]) {
        self.leave_group(section.outer);
        let condition = match section.has_compiled_group {
            Some(true) => Some(false),
            _ => self.test_condition(file_index, directives),
        };
        self.point.is_skipped = condition == Some(false);
        if !self.point.is_skipped {
            if condition.and(section.has_compiled_group).is_none() {
                self.table.group_parents.push(self.point.group);
                self.point.group = Some(self.table.group_parents.len() - 1);
            }
            section.has_compiled_group = condition;
        }
    }

    /// `None` if the condition is undecided.
    fn test_condition(&self, file_index: usize, directives: &[Directive]) -> Option<bool> {
        let directive = &directives[0];
        match directive.name {
            "else" => Some(true),
            "if" | "elif" => self.evaluate_expression(FileSpan { file_index, span: directive.operands }),
            test => (self.is_defined(directive.subject).map(|is_defined| is_defined != test.ends_with("ndef")))
                .or_else(|| self.is_include_guard(file_index, directives).then_some(true)),
        }
    }

    /// The freestanding headers are read whether or not the unit includes them.
    fn is_defined(&self, name: &str) -> Option<bool> {
        match self.table.find_state(name, self.point) {
            MacroState::Defined(definition) => (!self.table.files[definition.file_index].is_built_in).then_some(true),
            MacroState::Undefined => Some(false),
            MacroState::Unknown => None,
        }
    }

    fn evaluate_expression(&self, expression: FileSpan) -> Option<bool> {
        let (is_undecided, arena) = (Cell::new(false), TextArena::new());
        let is_defined = |name: &CToken| self.is_defined(name.text).unwrap_or_else(|| is_undecided.replace(true));
        let tokens = replace_defined_operators(&self.table.lex_span(expression)?, is_defined).ok()?;
        let find_macro = |name: &CToken| match self.table.find_state(name.text, self.point) {
            MacroState::Undefined => None,
            MacroState::Defined(definition) if let Some(parsed) = self.table.parse_macro(definition) => Some(parsed),
            _ => {
                is_undecided.set(true);
                None
            }
        };
        let expanded = MacroExpander::new(&arena, MAX_EXPANSION_STEPS).expand(&tokens, &find_macro).ok()?;
        let position = tokens.first().filter(|_| !is_undecided.get())?.position;
        evaluate_condition(expanded, position, self.layout, MAX_DEPTH).ok()
    }

    /// Tells a guard from a default value such as `#ifndef N`, `#define N 1`, `#endif`.
    fn is_include_guard(&self, file_index: usize, directives: &[Directive]) -> bool {
        let [test, definition, next, ..] = directives else { return false };
        let text = &self.table.files[file_index].source.text()[definition.operands];
        let body = text[definition.subject.len()..].split('/').next().unwrap_or_default().trim();
        let is_whole_file = directives.len() == self.directives[file_index].len() && next.name != "endif";
        (test.name, definition.name, test.subject) == ("ifndef", "define", definition.subject)
            && (body.is_empty() || (body == "1" && is_whole_file))
    }

    fn change_macro(&mut self, name: &str, definition: Option<FileSpan>) {
        self.table.changes.entry(name.into()).or_default().push(MacroChange { point: self.point, definition });
        self.point.change_count += 1;
    }

    fn include_header(&mut self, includer_index: usize, directive: &Directive, depth: usize) {
        let includer = self.table.files[includer_index].source.clone();
        let spelling = &includer.text()[directive.operands];
        let name = spelling.split(['"', '<', '>']).nth(1).unwrap_or_default();
        let is_within_limits = depth < MAX_INCLUDE_DEPTH && self.directive_count < MAX_DIRECTIVE_COUNT;
        match self.find_header(&includer.path, name).filter(|_| spelling.starts_with('"') && is_within_limits) {
            Some(file_index) if self.is_guarded(file_index) => {}
            Some(file_index) => self.process_file(file_index, depth + 1),
            None => {
                let unread = if is_standard_header(name) { UnreadMacros::StandardHeaders } else { UnreadMacros::Any };
                self.point.unread_macros = self.point.unread_macros.max(unread);
            }
        }
    }

    fn find_header(&self, includer: &Path, name: &str) -> Option<usize> {
        let iter_paths = || self.table.files.iter().map(|file| (!file.is_built_in).then_some(&file.source.path));
        let (beside, suffix) = (includer.with_file_name(name), name.trim_start_matches("../").trim_prefix("./"));
        let find_by_suffix = || iter_paths().positions(|path| path.is_some_and(|path| path.ends_with(suffix)));
        iter_paths().position(|path| path == Some(&beside)).or_else(|| find_by_suffix().exactly_one().ok())
    }

    /// Whether including the file again has no effect.
    fn is_guarded(&self, file_index: usize) -> bool {
        let directives = &self.directives[file_index];
        let path = self.table.files[file_index].source.path.to_string_lossy();
        let guard = self.is_include_guard(file_index, directives).then(|| directives[0].subject);
        guard.into_iter().chain([&*path]).any(|name| self.is_defined(name) == Some(true))
    }
}
