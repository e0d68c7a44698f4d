//! Parses tokens to a syntax tree with `grammars/c.pest`.

mod builder;
mod expression;
mod statement;
mod syntax_error;

use pest::Parser;

use super::token::CToken;
use super::{CompileError, ast};
pub use builder::MAX_DEPTH;
use builder::{AstBuilder, CGrammar, Rule};

pub fn parse_unit<'a>(tokens: &[CToken<'a>]) -> Result<Vec<ast::AstDeclaration<'a>>, CompileError> {
    syntax_error::check_tokens(tokens)?;
    let (text, builder) = AstBuilder::encode_tokens(tokens, MAX_DEPTH);
    let pairs = CGrammar::parse(Rule::unit, &text).map_err(|error| builder.diagnose_syntax_error(&error))?;
    pairs.filter(|pair| pair.as_rule() != Rule::EOI).map(|pair| builder.build_declaration(pair)).collect()
}

/// Returns `None` unless `tokens` are exactly one expression.
pub fn parse_expression<'a>(tokens: &[CToken<'a>], max_depth: usize) -> Option<ast::AstExpr<'a>> {
    let (text, builder) = AstBuilder::encode_tokens(tokens, max_depth);
    let pair =
        CGrammar::parse(Rule::expression, &text).ok()?.next().filter(|pair| pair.as_str().len() == text.len())?;
    builder.build_expression(pair).ok()
}

/// Parses the expressions that occur in arbitrary C. Returns each with its token range.
pub fn parse_fragments<'a>(tokens: &[CToken<'a>], max_depth: usize) -> Vec<(ast::AstExpr<'a>, std::ops::Range<usize>)> {
    let (text, builder) = AstBuilder::encode_tokens(tokens, max_depth);
    let pairs = CGrammar::parse(Rule::fragments, &text).into_iter().flatten();
    let expressions = pairs.filter(|pair| pair.as_rule() == Rule::expression);
    expressions
        .filter_map(|pair| Some((builder.build_expression(pair.clone()).ok()?, builder.get_token_range(&pair))))
        .collect()
}
