//! Distinguishes typedef names from other identifiers, which the grammar needs for `(a) - b` and `a * b;`.
//!
//! The pass follows declarations only far enough to find their declarators. Semantic analysis resolves each name
//! again, so a misclassified name is an error and never changes the meaning of a program.

use rustc_hash::FxHashMap;

use super::token::{CToken, CTokenKind};

/// Sets the kind of each identifier that is a typedef name in its scope.
pub fn mark_typedef_names(tokens: &mut [CToken]) {
    let mut classifier = NameClassifier::default();
    for index in 0..tokens.len() {
        let get_text_before = |distance| index.checked_sub(distance).map_or("", |index| tokens[index].text);
        let previous = [get_text_before(2), get_text_before(1)];
        tokens[index].kind = classifier.classify_token(tokens[index], previous, tokens.get(index + 1));
    }
}

#[derive(Default)]
struct NameClassifier<'a> {
    /// The innermost bracket, and those that enclose it.
    current: BracketContext,
    enclosing: Vec<BracketContext>,
    /// For each name, whether each of its declarations is a typedef, innermost last.
    bindings: FxHashMap<&'a str, Vec<bool>>,
    declared_names: Vec<&'a str>,
    /// The scope of a parameter list or `for` clause, which the following block continues.
    continued_scope: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum BracketKind {
    /// A block, an initializer, an enumerator list or the file.
    #[default]
    Braces,
    /// The members of a structure or union, which have their own name space.
    Members,
    /// Parentheses or square brackets.
    Parentheses,
}

#[derive(Clone, Copy, Default)]
struct BracketContext {
    kind: BracketKind,
    /// The length of `declared_names` at the opening bracket.
    scope_start: usize,
    declaration: DeclarationState,
}

#[derive(Clone, Copy, Default)]
struct DeclarationState {
    has_type: bool,
    is_typedef: bool,
    /// Whether the next identifier is the one being declared.
    expects_name: bool,
    /// The number of open parentheses that only group a declarator, as in `int (*name)(void)`.
    grouping_depth: usize,
}

impl<'a> NameClassifier<'a> {
    fn classify_token(&mut self, token: CToken<'a>, previous: [&str; 2], next: Option<&CToken>) -> CTokenKind {
        let is_tag_keyword = |text| matches!(text, "struct" | "union" | "enum");
        let starts_declarator = token.text == "("
            && previous[1] != "typeof"
            && next.is_some_and(|next| {
                matches!(next.text, "*" | "(") || (next.kind == CTokenKind::Name && !self.is_typedef_name(next.text))
            });
        let BracketContext { kind, declaration, .. } = &mut self.current;
        match token.text {
            "typedef" => declaration.is_typedef = true,
            text if token.is_type_specifier() || is_tag_keyword(text) || text == "typeof" => {
                (declaration.has_type, declaration.expects_name) = (true, true);
            }
            "(" if declaration.expects_name && starts_declarator => declaration.grouping_depth += 1,
            ")" if declaration.grouping_depth > 0 => declaration.grouping_depth -= 1,
            "(" | "[" => {
                declaration.expects_name &= previous[1] == "typeof";
                self.open_bracket(BracketKind::Parentheses);
            }
            "{" if previous.iter().any(|&text| matches!(text, "struct" | "union")) => {
                self.open_bracket(BracketKind::Members);
            }
            "{" => {
                // Anything but an initializer or an enumerator list ends the declaration.
                if previous[1] != "=" && !previous.contains(&"enum") {
                    *declaration = DeclarationState::default();
                }
                self.open_bracket(BracketKind::Braces);
            }
            ")" | "]" | "}" => self.close_bracket(token.text == ")" && next.is_some_and(|next| next.text == "{")),
            "," if *kind != BracketKind::Parentheses => declaration.expects_name = declaration.has_type,
            "," | ";" => *declaration = DeclarationState::default(),
            "=" | ":" => declaration.expects_name = false,
            _ if is_tag_keyword(previous[1]) || matches!(previous[1], "." | "->" | "goto") => {}
            name if token.kind == CTokenKind::Name => return self.classify_name(name),
            _ => {}
        }
        token.kind
    }

    fn classify_name(&mut self, name: &'a str) -> CTokenKind {
        let is_typedef_name = self.is_typedef_name(name);
        let BracketContext { kind, declaration, .. } = &mut self.current;
        if std::mem::take(&mut declaration.expects_name) {
            if *kind != BracketKind::Members && (declaration.is_typedef || is_typedef_name) {
                self.bindings.entry(name).or_default().push(declaration.is_typedef);
                self.declared_names.push(name);
            }
        } else if is_typedef_name {
            (declaration.has_type, declaration.expects_name) = (true, true);
            return CTokenKind::TypedefName;
        }
        CTokenKind::Name
    }

    fn is_typedef_name(&self, name: &str) -> bool {
        self.bindings.get(name).and_then(|bindings| bindings.last()) == Some(&true)
    }

    fn open_bracket(&mut self, kind: BracketKind) {
        let scope_start = self.continued_scope.take().unwrap_or(self.declared_names.len());
        let context = BracketContext { kind, scope_start, declaration: DeclarationState::default() };
        self.enclosing.push(std::mem::replace(&mut self.current, context));
    }

    fn close_bracket(&mut self, is_before_block: bool) {
        let Some(enclosing) = self.enclosing.pop() else { return };
        let BracketContext { scope_start, .. } = std::mem::replace(&mut self.current, enclosing);
        if is_before_block {
            self.continued_scope = Some(scope_start);
            return;
        }
        for name in self.declared_names.split_off(scope_start) {
            self.bindings.entry(name).or_default().pop();
        }
    }
}
