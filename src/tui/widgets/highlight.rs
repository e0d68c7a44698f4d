//! Syntax highlighting for one row at a time.

use std::collections::HashMap;
use std::sync::LazyLock;

use syntect::parsing::syntax_definition::{Context, MatchOperation, MatchPattern, Pattern};
use syntect::parsing::{ParseState, Scope, ScopeStackOp, SyntaxDefinition, SyntaxSet, SyntaxSetBuilder};

use super::syntaxes::{self, HighlightClass, SyntaxRule};
use crate::session::document::Language;
use crate::text::Span;

/// Text beyond this offset is not highlighted, which bounds the cost of a row.
const MAX_HIGHLIGHTED_BYTES: usize = 4096;

// One set for each language, so that each is built on first use.
static TREE: LazyLock<SyntaxSet> = LazyLock::new(|| build_syntax_set(syntaxes::TREE));
static RTL: LazyLock<SyntaxSet> = LazyLock::new(|| build_syntax_set(syntaxes::RTL));
static ASM: LazyLock<SyntaxSet> = LazyLock::new(|| build_syntax_set(syntaxes::ASM));

/// Bypasses syntect's file loader, which compiles each pattern twice and would delay the first frame.
fn build_syntax_set(rules: &[SyntaxRule]) -> SyntaxSet {
    let context = Context { patterns: rules.iter().copied().map(build_pattern).collect(), ..Context::new(false) };
    let mut builder = SyntaxSetBuilder::new();
    builder.add(SyntaxDefinition {
        name: String::new(),
        file_extensions: Vec::new(),
        scope: Scope::default(),
        first_line_match: None,
        hidden: false,
        variables: HashMap::new(),
        // The context that a parser starts in.
        contexts: HashMap::from([("__start".to_owned(), context)]),
    });
    builder.build()
}

fn build_pattern(rule: SyntaxRule) -> Pattern {
    let to_scopes = |class: HighlightClass| Scope::new(class.into()).into_iter().collect::<Vec<_>>();
    let (regex, whole, groups) = match rule {
        SyntaxRule::Whole(class, regex) => (regex, to_scopes(class), None),
        SyntaxRule::Groups(class, regex) => {
            (regex, Vec::new(), Some(vec![(1, to_scopes(class)), (2, to_scopes(class))]))
        }
        SyntaxRule::Plain(regex) => (regex, Vec::new(), None),
    };
    Pattern::Match(MatchPattern::new(false, regex.to_owned(), whole, groups, MatchOperation::None, None))
}

/// Compiles the patterns that the first frame needs, while the dumps are still being read.
pub fn preload_syntaxes() {
    // Compiling mostly allocates, so a second thread would only contend for the allocator's lock.
    std::thread::spawn(|| [Language::Tree, Language::Rtl].map(|language| highlight_text("x", language)));
}

pub fn highlight_text(text: &str, language: Language) -> Vec<(Span, HighlightClass)> {
    let set: &SyntaxSet = match language {
        Language::Tree => &TREE,
        Language::Rtl => &RTL,
        Language::Asm => &ASM,
        Language::Note => return vec![(Span::new(0, text.len()), HighlightClass::Comment)],
        Language::Plain | Language::Heading => return Vec::new(),
    };
    let mut parser = ParseState::new(&set.syntaxes()[0]);
    let (mut tokens, mut line_start) = (Vec::new(), 0);
    for line in text[..text.floor_char_boundary(MAX_HIGHLIGHTED_BYTES)].split('\n') {
        let mut open_scope = None;
        for (offset, operation) in parser.parse_line(line, set).unwrap_or_default() {
            match operation {
                ScopeStackOp::Push(scope) => {
                    open_scope = scope.build_string().parse().ok().map(|class| (offset, class))
                }
                _ => tokens.extend(
                    open_scope.take().map(|(start, class)| (Span::new(line_start + start, line_start + offset), class)),
                ),
            }
        }
        line_start += line.len() + 1;
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classify_tokens(text: &str, language: Language) -> Vec<(&str, HighlightClass)> {
        highlight_text(text, language).into_iter().map(|(span, class)| (&text[span], class)).collect()
    }

    #[test]
    fn each_syntax_classifies_its_tokens() {
        use HighlightClass::*;
        assert_eq!(
            classify_tokens("return (int) x_2(D) + 7, \"if\";", Language::Tree),
            [("return", Keyword), ("int", Type), ("(D)", Comment), ("7", Number), ("\"if\"", String)]
        );
        assert_eq!(
            classify_tokens("r90 = sext(c@85:QI); clobber flags", Language::Rtl),
            [("sext", Operator), ("@85", Comment), (":QI", Type), ("; clobber flags", Comment)]
        );
        assert_eq!(classify_tokens("iftmp_2 = print_1 + L1;", Language::Tree), []);
        assert_eq!(
            classify_tokens("(neg:SI (note", Language::Rtl),
            [("neg", Operator), (":SI", Type), ("note", Keyword)]
        );
        assert_eq!(
            classify_tokens("\tadd r0, #4\t@ 7", Language::Asm),
            [("\tadd", Keyword), ("#4", Number), ("@ 7", Comment)]
        );
    }
}
