//! Best-effort expansion of macros, typedefs, enumerators and `const` objects in a statement of arbitrary C.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::definitions::{DefinitionIndex, NameDefinition};
use super::macro_table::{FileSpan, MAX_DEPTH, MacroState, MacroTable, SourcePoint};
use super::preprocessor::build_macro_table;
use crate::c::parse;
use crate::c::preprocess::{MacroExpander, MacroOption, TextArena};
use crate::c::sema::{AnalyzeExpression, Sema};
use crate::c::token::{CToken, CTokenKind, lex};
use crate::target::DataLayout;
use crate::text::{SourceFile, Span};

const MAX_EXPANSION_STEPS: usize = 40_000;

/// The definitions in the user's files and in the target's standard headers.
pub struct MacroEnvironment {
    pub layout: DataLayout,
    pub table: MacroTable,
    /// Indexed like the files of `table`.
    definitions: OnceLock<Vec<DefinitionIndex>>,
}

impl MacroEnvironment {
    pub fn new(files: &[Arc<SourceFile>], options: Option<&[MacroOption]>, layout: DataLayout) -> MacroEnvironment {
        MacroEnvironment { layout, table: build_macro_table(files, options, layout), definitions: OnceLock::new() }
    }

    /// `None` if the state at `offset` is unknown, as it is in a header that only a search path finds.
    pub fn find_point(&self, source: &SourceFile, offset: u32) -> Option<SourcePoint> {
        self.table.find_file(source)?.find_point(offset)
    }

    /// Lexes and expands the span `part` of `source`. Returns `None` if the expansion fails or exceeds a limit, or if
    /// it is undecided which of its tokens were compiled.
    pub fn expand<'s>(&'s self, source: &'s SourceFile, part: Span, arena: &'s TextArena) -> Option<Vec<CToken<'s>>> {
        let source_tokens: Vec<CToken> = lex(source, part).collect();
        let lines = source_tokens.split(|token| token.kind == CTokenKind::Newline).filter(|line| !line.is_empty());
        let (directives, mut code): (Vec<_>, Vec<_>) = lines.partition(|line| line[0].text == "#");
        let point = match self.find_point(source, part.start) {
            Some(point) => {
                let find_point = |line: &&[CToken]| self.find_point(source, line[0].span.start).unwrap_or(point);
                code.retain(|line| !find_point(line).is_skipped);
                code.iter().map(find_point).all(|other| other.group == point.group).then_some(point)?
            }
            // Only the standard headers and the command line are known to precede the file.
            None => self.table.find_main_start().filter(|_| directives.is_empty())?,
        };
        let macros = MacroExpander::new(arena, MAX_EXPANSION_STEPS);
        let (active, remaining_steps) = (Vec::new(), MAX_EXPANSION_STEPS);
        NameExpander { environment: self, source, point, macros, active, remaining_steps }.expand(&code.concat())
    }

    /// Resolves the token `name` of `source`, which is no macro. Returns the index of the defining file too.
    fn find_definition(
        &self,
        name: &CToken,
        source: &SourceFile,
        point: SourcePoint,
    ) -> Option<(usize, NameDefinition)> {
        let files = &self.table.files;
        let indexes =
            self.definitions.get_or_init(|| files.iter().map(|it| DefinitionIndex::build(&it.source)).collect());
        let mut candidates = Vec::new();
        for (file_index, (file, index)) in
            files.iter().zip(indexes).enumerate().filter(|(_, it)| !it.0.points.is_empty())
        {
            let is_possible = |&(offset, _): &(u32, _)| file.find_point(offset).is_none_or(|it| !it.is_skipped);
            let local = index
                .iter_scoped(name.text, name.span.start)
                .filter(|_| file.source.path == source.path)
                .find(is_possible);
            let definitions = local.map_or_else(|| index.get(name.text).to_vec(), |local| vec![local]);
            candidates.extend(definitions.into_iter().filter(is_possible).map(|definition| (file_index, definition)));
        }
        // The user's definitions hide those of the standard headers.
        let candidates = candidates.into_iter().min_set_by_key(|&(file_index, _)| files[file_index].is_built_in);
        let [(file_index, (offset, definition))] = candidates[..] else { return None };
        self.table.is_implied(files[file_index].find_point(offset)?, point).then_some((file_index, definition))
    }
}

/// Runs the preprocessor's macro expander, and then replaces the names that declarations define.
struct NameExpander<'s> {
    environment: &'s MacroEnvironment,
    source: &'s SourceFile,
    /// The state of the preprocessor at the statement.
    point: SourcePoint,
    macros: MacroExpander<'s>,
    /// The names being replaced, which are not replaced recursively.
    active: Vec<&'s str>,
    remaining_steps: usize,
}

impl<'s> NameExpander<'s> {
    /// A name without a usable definition is left unexpanded, like a variable.
    fn expand(&mut self, tokens: &[CToken<'s>]) -> Option<Vec<CToken<'s>>> {
        let (table, point) = (&self.environment.table, self.point);
        let find_macro = |name: &CToken| match table.find_state(name.text, point) {
            MacroState::Defined(definition) => table.parse_macro(definition),
            MacroState::Undefined | MacroState::Unknown => None,
        };
        self.remaining_steps = self.remaining_steps.saturating_sub(tokens.len() + 1);
        let mut output: Vec<CToken> = Vec::new();
        let mut expanded = self.macros.expand(tokens, &find_macro).ok()?.into_iter().peekable();
        while let Some(mut token) = expanded.next() {
            // The layout of records and the alignment of types are unknown for the target.
            if matches!(token.text, "struct" | "union" | "_Alignof" | "typeof" | "_Generic") {
                token.kind = CTokenKind::Name;
            }
            let is_member = output.last().is_some_and(|last| matches!(last.text, "." | "->"));
            let is_replaceable = token.kind == CTokenKind::Name && !is_member && !self.active.contains(&token.text);
            match is_replaceable.then(|| self.replace_name(token)).flatten() {
                Some(replacement) => output.extend(replacement),
                None => output.push(token),
            }
            // A macro whose definition is undecided may discard its arguments, as an assertion does.
            if table.may_be_user_macro(token.text, point)
                && let Some(open) = expanded.next_if(|next| next.text == "(")
            {
                let mut depth = 1;
                let close = expanded.find(|next| {
                    depth += i32::from(next.text == "(") - i32::from(next.text == ")");
                    depth == 0
                });
                output.extend([open].into_iter().chain(close));
            }
        }
        (self.remaining_steps > 0).then_some(output)
    }

    fn replace_name(&mut self, name: CToken<'s>) -> Option<Vec<CToken<'s>>> {
        // A macro that may be defined would hide the declaration.
        if self.environment.table.may_be_user_macro(name.text, self.point) {
            return None;
        }
        let (file_index, definition) = self.environment.find_definition(&name, self.source, self.point)?;
        let locate = |span| FileSpan { file_index, span };
        let make_constant = |value| name.replace_with(CTokenKind::Enumerator(value), name.text);
        match definition {
            NameDefinition::Typedef(span) => self.expand_span(name, locate(span)),
            NameDefinition::Enumerator { base, offset } => {
                let base = base.map_or(Some(0), |span| self.evaluate_integer(name, locate(span)))?;
                Some(vec![make_constant(base.checked_add_unsigned(offset)?)])
            }
            NameDefinition::Object { ty, value } => {
                let value = make_constant(self.evaluate_integer(name, locate(value))?);
                let [open, close] = ["(", ")"].map(|text| name.replace_with(CTokenKind::Punctuator, text));
                Some([&[open, open], &self.expand_span(name, locate(ty))?[..], &[close, value, close]].concat())
            }
        }
    }

    /// Expands the part `span` of the definition of `name`.
    fn expand_span(&mut self, name: CToken<'s>, span: FileSpan) -> Option<Vec<CToken<'s>>> {
        if self.active.len() == MAX_DEPTH || self.remaining_steps == 0 {
            return None;
        }
        let tokens: Vec<CToken> =
            self.environment.table.lex_span(span)?.iter().map(|token| token.with_position_of(&name)).collect();
        self.active.push(name.text);
        let expanded = self.expand(&tokens);
        self.active.pop();
        expanded
    }

    fn evaluate_integer(&mut self, name: CToken<'s>, span: FileSpan) -> Option<i32> {
        let expr = parse::parse_expression(&self.expand_span(name, span)?, MAX_DEPTH)?;
        Sema::new(self.environment.layout).evaluate_constant(&expr).ok()??.value().try_into().ok()
    }
}
