//! Macro definitions.

use crate::c::token::CToken;
use crate::c::{CompileError, SourcePosition};

pub struct Macro<'a> {
    /// `None` for an object-like macro. The count includes the variadic parameter.
    pub parameter_count: Option<usize>,
    pub is_variadic: bool,
    pub body: Vec<MacroPart<'a>>,
}

/// One operand of a macro's replacement list.
pub struct MacroPart<'a> {
    pub token: CToken<'a>,
    pub kind: MacroPartKind,
    /// Whether `##` joins this part to the previous one.
    pub is_pasted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MacroPartKind {
    Literal,
    Parameter(usize),
    /// `#` and a parameter.
    Stringified(usize),
}

impl<'a> Macro<'a> {
    /// Parses `definition`, the tokens that follow the macro's name in `#define`.
    pub fn parse(definition: &[CToken<'a>]) -> Result<Macro<'a>, CompileError> {
        match definition {
            [open, rest @ ..] if open.text == "(" && !open.has_leading_space => {
                let Some(close) = rest.iter().position(|token| token.text == ")") else {
                    return open.position.reject("missing `)` in the macro's parameter list");
                };
                let parameters = parse_parameters(&rest[..close], open.position)?;
                Ok(Macro {
                    parameter_count: Some(parameters.len()),
                    is_variadic: rest[..close].last().is_some_and(|last| last.text == "..."),
                    body: parse_body(&rest[close + 1..], Some(&parameters))?,
                })
            }
            _ => Ok(Macro { parameter_count: None, is_variadic: false, body: parse_body(definition, None)? }),
        }
    }
}

fn parse_parameters<'a>(list: &[CToken<'a>], position: SourcePosition) -> Result<Vec<&'a str>, CompileError> {
    let declarations = list.split(|token| token.text == ",").filter(|_| !list.is_empty());
    let is_final_ellipsis =
        |token: &CToken| token.text == "..." && list.last().is_some_and(|last| last.span == token.span);
    let parse_parameter = |declaration: &[CToken<'a>]| match declaration {
        [name] if name.is_identifier() => Ok(name.text),
        [ellipsis] if is_final_ellipsis(ellipsis) => Ok("__VA_ARGS__"),
        [name, ellipsis] if name.is_identifier() && is_final_ellipsis(ellipsis) => Ok(name.text),
        _ => declaration.first().map_or(position, |token| token.position).reject("expected a macro parameter name"),
    };
    declarations.map(parse_parameter).collect()
}

fn parse_body<'a>(tokens: &[CToken<'a>], parameters: Option<&[&str]>) -> Result<Vec<MacroPart<'a>>, CompileError> {
    if let Some(operator) = tokens.first().into_iter().chain(tokens.last()).find(|token| token.text == "##") {
        return operator.position.reject("`##` cannot be at either end of a macro's replacement list");
    }
    let find_parameter = |token: &CToken| parameters?.iter().position(|&name| name == token.text);
    let (mut body, mut tokens, mut is_pasted) = (Vec::new(), tokens.iter(), false);
    while let Some(&token) = tokens.next() {
        let kind = match token.text {
            "##" => {
                is_pasted = true;
                continue;
            }
            "#" if parameters.is_some() => match tokens.next().and_then(find_parameter) {
                Some(index) => MacroPartKind::Stringified(index),
                None => return token.position.reject("`#` must be followed by a macro parameter"),
            },
            _ => find_parameter(&token).map_or(MacroPartKind::Literal, MacroPartKind::Parameter),
        };
        body.push(MacroPart { token, kind, is_pasted: std::mem::take(&mut is_pasted) });
    }
    Ok(body)
}
