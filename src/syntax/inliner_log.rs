//! The lines of the `einline` dump and of the IPA dump `inline` that state the inliner's decisions.

use super::optimization_log::OptimizationMessage;
use crate::text::Location;

/// `name/number`. Each inlined copy of a function has a number of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallGraphNode<'t> {
    pub name: &'t str,
    pub number: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum InlinerLine<'t> {
    /// The decision on one call. `failure` is `None` if the call was inlined.
    Decision {
        location: Option<Location>,
        caller: CallGraphNode<'t>,
        callee: CallGraphNode<'t>,
        failure: Option<&'t str>,
    },
    /// A function that is inlined so that its own body can go. Its caller follows.
    LastCallee(CallGraphNode<'t>),
    LastCaller(CallGraphNode<'t>),
    /// Starts the list of a function's calls.
    Summary(CallGraphNode<'t>),
    /// An entry of that list: the callee, and why it is not inlined.
    RemainingCall(CallGraphNode<'t>, &'t str),
    /// An entry of the symbol table. The node's name is its assembler name.
    Symbol(CallGraphNode<'t>),
    /// `copy` is part of the body of `root`.
    InlineCopy {
        copy: CallGraphNode<'t>,
        root: CallGraphNode<'t>,
    },
}

impl<'t> InlinerLine<'t> {
    pub fn parse(line: &'t str) -> Option<InlinerLine<'t>> {
        if !line.contains('/') {
            return None;
        } else if let Some(message) = OptimizationMessage::parse(line) {
            return parse_decision(message);
        } else if let Some(rest) = line.strip_prefix("IPA function summary for ") {
            return Some(InlinerLine::Summary(split_node(rest)?.0));
        } else if let Some(rest) = line.strip_prefix("Inlining ") {
            return split_node(rest)
                .filter(|(_, rest)| rest.starts_with(" size "))
                .map(|it| InlinerLine::LastCallee(it.0));
        } else if let Some(rest) = line.strip_prefix(" Called once from ") {
            return Some(InlinerLine::LastCaller(split_node(rest)?.0));
        }
        let (node, rest) = split_node(line.trim_prefix("  Function "))?;
        match rest.strip_prefix(" is inline copy in ") {
            Some(root) => Some(InlinerLine::InlineCopy { copy: node, root: split_node(root)?.0 }),
            None if line.starts_with("    ") && rest != " inlined" => {
                Some(InlinerLine::RemainingCall(node, rest.trim()))
            }
            None => (!line.starts_with(' ') && rest.starts_with(" (")).then_some(InlinerLine::Symbol(node)),
        }
    }
}

fn parse_decision(OptimizationMessage { location, is_applied, text }: OptimizationMessage) -> Option<InlinerLine> {
    if is_applied {
        let (callee, rest) = split_node(text.strip_prefix("Inlining ").or_else(|| text.strip_prefix("Inlined "))?)?;
        let (caller, _) = split_node(rest.strip_prefix(" into ")?)?;
        return Some(InlinerLine::Decision { location, caller, callee, failure: None });
    }
    let (caller, rest) = split_node(text.strip_prefix("not inlinable: ")?)?;
    let (callee, rest) = split_node(rest.strip_prefix(" -> ")?)?;
    Some(InlinerLine::Decision { location, caller, callee, failure: Some(rest.strip_prefix(", ")?) })
}

/// Splits after the first `/number`. A C++ name may contain spaces and `operator/`.
fn split_node(text: &str) -> Option<(CallGraphNode<'_>, &str)> {
    text.match_indices('/').find_map(|(offset, _)| {
        let digits = &text[offset + 1..];
        let rest = digits.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let number = digits[..digits.len() - rest.len()].parse().ok()?;
        Some((CallGraphNode { name: text[..offset].trim_start().trim_prefix('*'), number }, rest))
    })
}
