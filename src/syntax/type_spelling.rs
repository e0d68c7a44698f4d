//! The structure of a type as tree dumps spell it: a base type, and then suffixes from the innermost outward.

use compact_str::{CompactString, format_compact};
use itertools::Itertools;

/// Bounds the depth of a type, whose clients recurse.
const MAX_SUFFIX_COUNT: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TypeSpelling {
    /// Such as `long unsigned int`, `uint8_t` or `node`, without qualifiers or a keyword.
    /// For an anonymous record that is printed with its members, it is the result of [`format_member_names`].
    pub base_name: CompactString,
    /// `struct` or `union`. GCC prints it before a typedef of a record too.
    pub record_keyword: Option<&'static str>,
    pub qualifiers: Qualifiers,
    pub is_complex: bool,
    /// `vector(4)`: the lane count, which is `None` for a scalable vector.
    pub vector: Option<Option<u32>>,
    pub suffixes: Vec<TypeSuffix>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TypeSuffix {
    /// `*` or `&`, with the qualifiers that follow it.
    Pointer(Qualifiers),
    Array(Option<u32>),
    Function,
}

impl TypeSpelling {
    /// `None` if the brackets are unbalanced or the type is too deep.
    pub fn parse(text: &str) -> Option<TypeSpelling> {
        let mut spelling = TypeSpelling::default();
        let rest = spelling.parse_base(text.trim())?;
        spelling.parse_suffixes(rest)?;
        Some(spelling)
    }

    /// Returns the text after the base type.
    fn parse_base<'t>(&mut self, mut rest: &'t str) -> Option<&'t str> {
        let mut words = Vec::new();
        while !rest.is_empty() && !rest.starts_with(['*', '&', '[', '(', '{']) {
            let length = match rest.strip_prefix("vector").filter(|lanes| lanes.starts_with('(')) {
                Some(lanes) => "vector".len() + measure_brackets(lanes, '(', ')')?,
                None if rest.starts_with('<') => measure_brackets(rest, '<', '>')?,
                None => rest.find(|next: char| next.is_whitespace() || "*&[".contains(next)).unwrap_or(rest.len()),
            };
            let (word, after) = rest.split_at(length);
            match word {
                "struct" => self.record_keyword = Some("struct"),
                "union" => self.record_keyword = Some("union"),
                "complex" | "__complex__" | "_Complex" if is_word_next(after) => self.is_complex = true,
                "enum" | "static" | "extern" | "register" | "restrict" | "atomic" => {}
                _ if self.qualifiers.add_keyword(word) => {}
                _ if let Some(lanes) = word.strip_circumfix("vector(", ")") => self.vector = Some(lanes.parse().ok()),
                _ => words.push(word),
            }
            rest = after.trim_start();
        }
        self.base_name = words.into_iter().join(" ").into();
        if rest.starts_with('{') {
            let (members, after) = rest.split_at(measure_brackets(rest, '{', '}')?);
            if self.base_name.is_empty() {
                self.base_name = format_member_names(iter_member_names(members));
            }
            rest = after.trim_start();
        }
        Some(rest)
    }

    fn parse_suffixes(&mut self, mut rest: &str) -> Option<()> {
        // A run of bounds lists the outermost first, so each goes before those of its run.
        let mut bounds_start = 0;
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '[' => measure_brackets(rest, '[', ']')?,
                '(' => measure_brackets(rest, '(', ')')?,
                '{' => measure_brackets(rest, '{', '}')?,
                '*' | '&' => 1,
                _ => rest.find([' ', '*', '&', '[']).unwrap_or(rest.len()),
            };
            let (token, after) = rest.split_at(length);
            match (first, self.suffixes.last_mut()) {
                ('[', _) => self.suffixes.insert(bounds_start, TypeSuffix::Array(parse_length(&token[1..length - 1]))),
                ('*' | '&', _) => self.suffixes.push(TypeSuffix::Pointer(Qualifiers::default())),
                ('(', _) if token.starts_with("(*") => {
                    self.suffixes.extend([TypeSuffix::Function, TypeSuffix::Pointer(Qualifiers::default())]);
                }
                (_, Some(TypeSuffix::Pointer(qualifiers))) => drop(qualifiers.add_keyword(token)),
                ('(', _) => self.suffixes.push(TypeSuffix::Function),
                _ => {}
            }
            if first != '[' {
                bounds_start = self.suffixes.len();
            }
            rest = (self.suffixes.len() <= MAX_SUFFIX_COUNT).then(|| after.trim_start())?;
        }
        Some(())
    }
}

impl Qualifiers {
    /// Returns whether `word` is a qualifier.
    fn add_keyword(&mut self, word: &str) -> bool {
        self.is_const |= word == "const";
        self.is_volatile |= word == "volatile";
        matches!(word, "const" | "volatile")
    }
}

/// Identifies an anonymous record by its named members: `{x, y}`.
pub fn format_member_names<'n>(mut names: impl Iterator<Item = &'n str>) -> CompactString {
    format_compact!("{{{}}}", names.join(", "))
}

/// `members` includes its braces. An anonymous member, which is printed as `D.1986`, is left out.
fn iter_member_names(members: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let declarations = members.split_inclusive(move |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ';' && depth == 1
    });
    let last_words = declarations.filter_map(|declaration| declaration.strip_suffix(';')?.rsplit(' ').next());
    last_words.filter_map(|word| word.split('[').next()).filter(|name| !name.contains('.'))
}

/// `complex` is a name of its own unless a type follows it.
fn is_word_next(text: &str) -> bool {
    text.trim_start().starts_with(|first: char| first.is_alphabetic() || "_<".contains(first))
}

/// The length of the bracketed text that `text` starts with.
fn measure_brackets(text: &str, opening: char, closing: char) -> Option<usize> {
    let mut depth = 0;
    let (offset, _) = text.char_indices().find(|&(_, character)| {
        depth += i32::from(character == opening) - i32::from(character == closing);
        depth == 0
    })?;
    Some(offset + 1)
}

/// Parses `4`, or the `0:3` of an array that is printed by its domain.
fn parse_length(bounds: &str) -> Option<u32> {
    let Some((low, high)) = bounds.split_once(':') else { return bounds.parse().ok() };
    high.parse::<u32>().ok()?.checked_add(1)?.checked_sub(low.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::TypeSuffix::*;
    use super::*;

    const POINTER: TypeSuffix = Pointer(Qualifiers { is_const: false, is_volatile: false });

    fn parse_parts(text: &str) -> (CompactString, Vec<TypeSuffix>) {
        let spelling = TypeSpelling::parse(text).unwrap();
        (spelling.base_name, spelling.suffixes)
    }

    #[test]
    fn suffixes_are_ordered_from_the_innermost() {
        let expected = vec![POINTER, Array(Some(3)), Array(Some(2)), POINTER];
        assert_eq!(parse_parts("const long int *[2][0:2] * restrict"), ("long int".into(), expected));
        let expected = vec![Function, POINTER, Array(None)];
        assert_eq!(parse_parts("int (*<T35e>) (int, char *)[0:D.12]"), ("int".into(), expected));
    }

    #[test]
    fn an_anonymous_record_is_named_by_its_members() {
        let text = "struct \n{\n  int x[2];\n  union \n  {\n    int y;\n  } D.19;\n  char * z;\n} *";
        assert_eq!(parse_parts(text), ("{x, z}".into(), vec![POINTER]));
    }

    #[test]
    fn a_vector_of_booleans_keeps_its_element() {
        let spelling = TypeSpelling::parse("vector([4,4]) <signed-boolean:4>").unwrap();
        assert_eq!((spelling.vector, spelling.base_name.as_str()), (Some(None), "<signed-boolean:4>"));
    }
}
