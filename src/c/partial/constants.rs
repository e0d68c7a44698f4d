//! Finds the constant expressions in a statement of arbitrary C. GCC's front end folds them before the first dump.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::expansion::MacroEnvironment;
use super::macro_table::{MAX_BYTES, MAX_DEPTH};
use crate::arith::{BinaryOp, Constant, Derivation, DerivationStep};
use crate::c::ast::{AstExpr, AstExprKind, PrefixOp};
use crate::c::preprocess::{MacroOption, TextArena};
use crate::c::sema::{AnalyzeExpression, Sema};
use crate::c::token::{CToken, CTokenKind};
use crate::c::{SourcePosition, parse};
use crate::target::DataLayout;
use crate::text::{SourceFile, Span};

/// A maximal constant expression that contains an operator, a `sizeof` or a value-changing cast.
#[derive(Clone, Debug)]
pub struct SourceConstant {
    /// The source text, or the expanded text if the expression is only part of a macro expansion.
    pub text: String,
    /// The macro whose expansion contains the expression.
    pub enclosing_macro: Option<String>,
    /// The operator of the parent expression.
    pub operator: Option<BinaryOp>,
    /// GCC's caret position: the outermost operator.
    pub position: SourcePosition,
    pub value: Constant,
    /// The double-word arithmetic steps.
    pub derivation: Vec<DerivationStep>,
}

/// Finds constant expressions in one translation unit. Reuse it: construction indexes all definitions.
pub struct ConstantFinder(MacroEnvironment);

impl std::fmt::Debug for ConstantFinder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Constants")
    }
}

impl ConstantFinder {
    /// `files` are the source file and its headers. `options` is `None` if the command line is unknown.
    pub fn new(files: &[Arc<SourceFile>], options: Option<&[MacroOption]>, layout: DataLayout) -> ConstantFinder {
        ConstantFinder(MacroEnvironment::new(files, options, layout))
    }

    /// Whether a conditional directive is known to exclude the text at `offset`.
    pub fn is_skipped(&self, source: &SourceFile, offset: u32) -> bool {
        self.0.find_point(source, offset).is_some_and(|point| point.is_skipped)
    }

    /// Whether the end of `span` is known to be compiled if its start is.
    pub fn is_end_compiled(&self, source: &SourceFile, span: Span) -> bool {
        match self.0.find_point(source, span.start).zip(self.0.find_point(source, span.end)) {
            Some((start, end)) => self.0.table.is_implied(end, start),
            None => !source.text()[span].contains('#'),
        }
    }

    /// Returns the constant expressions in the span `statement` of `source`, from left to right.
    pub fn find_in_statement(&self, source: &SourceFile, statement: Span) -> Vec<SourceConstant> {
        let is_within_limit = statement.range().len() <= MAX_BYTES;
        let arena = TextArena::new();
        let Some(expanded) = is_within_limit.then(|| self.0.expand(source, statement, &arena)).flatten() else {
            return Vec::new();
        };
        // Tokens of one macro expansion share a span, so token indices replace the spans during parsing.
        let numbered =
            expanded.iter().enumerate().map(|(index, &token)| CToken { span: Span::new(index, index + 1), ..token });
        let tokens = replace_unsupported_syntax(&numbered.collect_vec());
        let mut collector =
            ConstantCollector { layout: self.0.layout, source, expanded: &expanded, constants: Vec::new() };
        for (expr, range) in parse::parse_fragments(&tokens, MAX_DEPTH) {
            collector.collect(&expr, None, find_ambiguous_boundaries(&tokens, range));
        }
        collector.constants
    }
}

struct ConstantCollector<'a> {
    layout: DataLayout,
    source: &'a SourceFile,
    expanded: &'a [CToken<'a>],
    constants: Vec<SourceConstant>,
}

impl ConstantCollector<'_> {
    fn collect(&mut self, expr: &AstExpr, operator: Option<BinaryOp>, ambiguous_boundaries: [Option<u32>; 2]) {
        let mut sema = Sema::new(self.layout);
        sema.constant_folder.derivation = Derivation::enabled();
        let is_complete =
            ambiguous_boundaries[0] != Some(expr.span.start) && ambiguous_boundaries[1] != Some(expr.span.end);
        match sema.evaluate_constant(expr) {
            Ok(Some(value)) if is_complete => {
                if self.is_computed(expr) {
                    let (text, enclosing_macro) = self.get_spelling(expr.span.range());
                    self.constants.push(SourceConstant {
                        text,
                        enclosing_macro,
                        operator,
                        position: expr.position,
                        value,
                        derivation: sema.constant_folder.derivation.into_steps(),
                    });
                }
            }
            _ if matches!(expr.kind, AstExprKind::Prefix(PrefixOp::SizeOf, _)) => {}
            _ => {
                let operator = match expr.kind {
                    AstExprKind::Binary(op, _) | AstExprKind::Assign(Some(op), _) => Some(op),
                    _ => None,
                };
                expr.operands().iter().for_each(|operand| self.collect(operand, operator, ambiguous_boundaries));
            }
        }
    }

    /// `-1`, `INT_MIN` and `(long) 1` are literals for this purpose, not computations.
    fn is_computed(&self, expr: &AstExpr) -> bool {
        let value = |expr| Sema::new(self.layout).evaluate_constant(expr).ok().flatten().map(Constant::value);
        let significant = self.expanded[expr.span.range()].iter().filter(|token| !matches!(token.text, "(" | ")"));
        let mut standard_invocations = significant.map(|token| token.is_built_in.then_some(token.span));
        let is_standard_name = matches!(standard_invocations.all_equal_value(), Ok(Some(_)));
        match &expr.kind {
            AstExprKind::Number(_) | AstExprKind::Character(_) | AstExprKind::Enumerator(_) => false,
            AstExprKind::Prefix(PrefixOp::Minus | PrefixOp::Plus, operand) => self.is_computed(operand),
            AstExprKind::Cast(_, operand) if value(operand) == value(expr) => self.is_computed(operand),
            _ => !is_standard_name,
        }
    }

    fn get_spelling(&self, range: Range<usize>) -> (String, Option<String>) {
        let tokens = self.expanded[range.clone()].iter();
        let span = tokens.clone().map(|token| token.span).reduce(Span::to).unwrap_or_default();
        let source_text = &self.source.text()[span];
        // The source text is usable unless a token outside `range` comes from the same macro invocation.
        let mut other_tokens = self.expanded[..range.start].iter().chain(&self.expanded[range.end..]);
        if !other_tokens
            .any(|other| other.span.start == span.start && tokens.clone().any(|inner| inner.span == other.span))
        {
            // Directives and skipped lines have no token.
            let mut line_end = span.start;
            let has_token = |line: &&str| {
                let line_start = line_end;
                line_end += line.len() as u32;
                tokens.clone().any(|token| token.span.start < line_end && line_start < token.span.end)
            };
            return (
                source_text.split_inclusive('\n').filter(has_token).flat_map(str::split_whitespace).join(" "),
                None,
            );
        }
        let expanded_text =
            tokens.map(|token| token.text).join(" ").replace("( ", "(").replace(" )", ")").replace("~ ", "~");
        (
            expanded_text,
            source_text
                .split(|character: char| !character.is_alphanumeric() && character != '_')
                .next()
                .map(str::to_owned),
        )
    }
}

/// Returns the start and end of `range` if they adjoin unparsed tokens, which might bind more tightly.
fn find_ambiguous_boundaries(tokens: &[CToken], range: Range<usize>) -> [Option<u32>; 2] {
    let is_separator = |token: &CToken| {
        matches!(token.text, ";" | "," | "{" | "}" | ":" | "=" | "return" | "case" | "else" | "do" | "if" | "while")
    };
    let has_start_delimiter =
        tokens[..range.start].last().is_none_or(|token| is_separator(token) || matches!(token.text, "(" | "["));
    let has_end_delimiter =
        tokens.get(range.end).is_none_or(|token| is_separator(token) || matches!(token.text, ")" | "]"));
    [
        (!has_start_delimiter).then(|| tokens[range.start].span.start),
        (!has_end_delimiter).then(|| tokens[range.end - 1].span.end),
    ]
}

/// Replaces member accesses and casts to unknown types by supported syntax that is also non-constant.
fn replace_unsupported_syntax<'s>(mut tokens: &[CToken<'s>]) -> Vec<CToken<'s>> {
    let mut out: Vec<CToken> = Vec::new();
    while let Some((&token, rest)) = tokens.split_first() {
        let after_size_of = out.last().is_some_and(|last| last.text == "sizeof");
        let after_operand = out
            .last()
            .is_some_and(|last| last.kind == CTokenKind::Name || matches!(last.text, "if" | "while" | "switch"));
        tokens = match (token.text, measure_unknown_type(rest)) {
            ("." | "->", _) => rest.get(1..).unwrap_or_default(),
            ("(", Some(length)) if !after_operand => {
                let (kind, text) =
                    if after_size_of { (CTokenKind::Name, "type") } else { (CTokenKind::Punctuator, "&") };
                out.push(CToken { kind, text, ..token });
                &rest[length + 1..]
            }
            _ => {
                out.push(token);
                rest
            }
        };
    }
    out
}

/// Returns the token count of a type name that contains an unknown identifier and is followed by `)`.
fn measure_unknown_type(tokens: &[CToken]) -> Option<usize> {
    let significant = tokens.iter().take_while(|token| token.is_identifier() && token.text != "sizeof").count();
    let length = significant
        + tokens[significant..].iter().take_while(|token| token.text == "*" || token.is_qualifier()).count();
    let starts_operand = |next: &CToken| next.kind != CTokenKind::Punctuator || matches!(next.text, "(" | "~" | "!");
    let is_unknown = tokens[..significant].iter().any(|token| token.kind == CTokenKind::Name);
    let is_type = length > 1 || tokens.get(length + 1).is_some_and(starts_operand);
    (is_unknown && is_type && tokens.get(length)?.text == ")").then_some(length)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    const LP64: DataLayout = DataLayout {
        word_bits: 64,
        pointer_bits: 64,
        short_bits: 16,
        int_bits: 32,
        long_bits: 64,
        long_long_bits: 64,
        char_signed: true,
        big_endian: false,
    };

    const DEFINITIONS: &str = "#define AREA (6 * 7) /* cells */\n#define SUM 1 + 2\n#if X\n#define TWICE 2\n#endif\n\
        typedef unsigned char byte;\nenum { A, B = 1 << 4, C };\n\
        #define MAX(a, b) ((a) > (b) ? (a) : (b))\n#define BITS(v) ((v) & ((1 << 4) - 1))\n#define SELF SELF\n\
        #define LAST(first, ...) g(__VA_ARGS__)\n\
        static const int limit = 3 * 4;\nint g(void) {\n  const int gone = 1;\n}\n";

    fn find_constants(code: &str) -> Vec<String> {
        let source = Arc::new(SourceFile::new(Path::new("a.c"), format!("{DEFINITIONS}{code}")));
        let statement = Span::new(DEFINITIONS.len(), source.text().len());
        let finder = ConstantFinder::new(std::slice::from_ref(&source), None, LP64);
        let constants = finder.find_in_statement(&source, statement);
        let inside = |constant: &SourceConstant| {
            constant.enclosing_macro.as_ref().map(|name| format!(" in {name}")).unwrap_or_default()
        };
        constants.iter().map(|constant| format!("{}{} = {}", constant.text, inside(constant), constant.value)).collect()
    }

    #[test]
    fn expands_function_like_macros_and_const_objects() {
        assert_eq!(
            find_constants("f(MAX(2, MAX(3, 4)) + 1, BITS(x), BITS(y + 2 * 3));"),
            ["MAX(2, MAX(3, 4)) + 1 = 5", "((1 << 4) - 1) in BITS = 15", "2 * 3 = 6", "((1 << 4) - 1) in BITS = 15",]
        );
        assert_eq!(find_constants("f(limit * 2, limit, gone + 1, SELF + 1);"), ["limit * 2 = 24"]);
    }

    #[test]
    fn expands_variadic_macros_and_pastes_tokens() {
        assert_eq!(
            find_constants("f(UINT64_C(1) << 40, LAST(x, y, 2 * 4));"),
            ["UINT64_C(1) << 40 = 1099511627776", "2 * 4 = 8"]
        );
    }

    #[test]
    fn finds_maximal_constant_expressions() {
        assert_eq!(find_constants("return x ^ (6 * 7);"), ["(6 * 7) = 42"]);
        assert_eq!(
            find_constants("if (p->n > 1 + 2 * 3) f(q.a[2 << 1], sizeof (long));"),
            ["1 + 2 * 3 = 7", "2 << 1 = 4", "sizeof (long) = 8"]
        );
        assert_eq!(
            find_constants("struct s *v = (struct s *) g(AREA, C + A, (byte) 300);"),
            ["AREA = 42", "C + A = 17", "(byte) 300 = 44"]
        );
        assert_eq!(find_constants("int32_t v = INT_MAX + 1;"), ["INT_MAX + 1 = -2147483648(OVF)"]);
        assert_eq!(find_constants("x = 2 +\n 3;"), ["2 + 3 = 5"]);
    }

    #[test]
    fn ignores_literals_and_unknown_values() {
        for code in [
            "x = y - 2 + 3;",
            "f(-1, 'a', C, INT_MIN, UINT64_C(1), (long) 1);",
            "x = y * SUM;",
            "x = TWICE + 1;",
            "x = (other_t) 1 << 3;",
            "x = 1 + 2\n * y;",
            "x = sizeof (struct s) + 1; /* 6 * 7 */",
            "x = 1 / 0;",
        ] {
            assert_eq!(find_constants(code), [""; 0], "{code}");
        }
    }
}
