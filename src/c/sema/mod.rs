//! Semantic analysis: name resolution, type checking and lowering of the syntax tree to GENERIC.

mod call;
mod conversion;
mod declaration;
mod derived_type;
mod expression;
mod function_state;
mod initializer;
mod keyword_type;
mod lvalue;
mod operator;
mod scope;
mod specifier;
mod state;
mod statement;
mod string;
mod unit;

pub use state::{AnalyzeExpression, Sema};
