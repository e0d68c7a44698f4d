//! The names that a GENERIC or GIMPLE item declares, defines or mentions, found without parsing it.
//!
//! A name is returned as printed: with its UID suffix, and without `(D)` or `(ab)`.

use std::sync::LazyLock;

use itertools::Itertools;
use memchr::memmem::Finder;
use xxhash_rust::xxh3::xxh3_64;

use super::function_dump::FunctionDump;
use super::item::{ItemKind, ItemSubkind};
use super::splitter::split_location;
use super::tree::{Name, Node, StatementKind, StorageClass};
use super::uid_suffix::strip_uid_suffixes;
use super::words::{find_assignment_target, iter_words};

/// Splits `x_3` into `x` and 3. The name need not be an SSA name: `UART_1` has the same form.
#[inline]
pub fn split_version(name: &str) -> Option<(&str, u32)> {
    let digit_count = name.bytes().rev().take_while(u8::is_ascii_digit).count();
    let (stem, digits) = name.split_at(name.len() - digit_count);
    Some((stem.strip_suffix('_').filter(|_| !digits.starts_with('0'))?, digits.parse().ok()?))
}

/// The storage class and name in a declaration such as `static int table[4] = {...};`.
pub fn scan_declaration(text: &str) -> (StorageClass, &str) {
    let storage = match text {
        _ if text.starts_with("static ") => StorageClass::Static,
        _ if text.starts_with("extern ") => StorageClass::Extern,
        _ if text.starts_with("typedef ") => StorageClass::Typedef,
        _ => StorageClass::Automatic,
    };
    let mut declarator = text.trim_end_matches(';');
    if memchr::memchr3(b'=', b'[', b'(', declarator.as_bytes()).is_some() {
        for separator in [" = ", " [value-expr: ", " __asm__ "] {
            declarator = declarator.split(separator).next().unwrap_or(declarator);
        }
        while let Some((before_bound, _)) = declarator.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
            declarator = before_bound;
        }
    }
    let name_start = declarator.bytes().rposition(|byte| byte == b' ').map_or(0, |space| space + 1);
    (storage, strip_flags(&declarator[name_start..]))
}

/// The declaration of a static local.
#[derive(Debug)]
pub struct StaticDeclaration {
    pub name: Name,
    /// The operands of `&` in its initializer, in order.
    pub addressed_names: Vec<Name>,
}

/// The static locals in the text of one or more GIMPLE functions.
pub fn iter_static_declarations(text: &str) -> impl Iterator<Item = StaticDeclaration> {
    let lines = memchr::memmem::find_iter(text.as_bytes(), "  static ").filter_map(|start| {
        let is_line_start = text[..start].trim_end_matches(' ').ends_with('\n');
        text[start..].lines().next().filter(|_| is_line_start).map(str::trim)
    });
    lines.map(|line| {
        let initializer = line.split_once(" = ").map_or("", |(_, initializer)| initializer);
        let operands = initializer.split('&').skip(1).filter_map(|rest| iter_words(rest).next());
        StaticDeclaration {
            name: Name::parse(scan_declaration(line).1),
            addressed_names: operands.map(Name::parse).collect(),
        }
    })
}

/// The constants that initialize aggregates in `text`, which is first GIMPLE with locations: `a = *.LC0;`.
///
/// Each label comes with an identifier that is the same in any compilation in which that statement uses a constant.
pub fn list_initializer_constants(text: &str) -> Vec<(String, Name)> {
    let (mut signature, mut sites) = ("", Vec::new());
    for line in text.lines() {
        if line.ends_with(')') && !line.starts_with([' ', ';']) {
            signature = line;
        } else if let Some((statement, label)) = line.strip_suffix(';').and_then(|line| line.split_once(" = *"))
            && label.trim_prefix(['.', '$']).starts_with("LC")
            && let (Some(location), target) = split_location(statement.trim_start())
        {
            // Temporaries and discriminators are numbered differently at each optimization level.
            let position = location.split(" discrim").next().unwrap_or_default().rsplit(':').take(2).join(":");
            let target = target.rsplit("] ").next().unwrap_or_default().replace(char::is_numeric, "");
            sites.push((xxh3_64(format!("{} {position} {target}", strip_uid_suffixes(signature)).as_bytes()), label));
        }
    }
    let groups = sites.into_iter().into_group_map().into_iter().sorted();
    let name_group = |(site, labels): (u64, Vec<&str>)| {
        let name =
            |(index, label): (usize, &&str)| (format!("C.{site:x}.{}.{index}", labels.len()), Name::parse(label));
        labels.iter().enumerate().map(name).collect_vec()
    };
    groups.flat_map(name_group).collect()
}

/// The names that a GIMPLE statement assigns as a whole. Only inline assembly can assign several.
pub fn iter_assigned_names(dump: &FunctionDump, item_id: usize) -> impl Iterator<Item = &str> {
    let text = dump.get_text(item_id);
    let target = find_assignment_target(text).map(strip_flags);
    // Raw GIMPLE and inline assembly do not print their results before an equals sign.
    let needs_parse =
        target.is_none() && (dump.items[item_id].subkind == ItemSubkind::InlineAsm || text.contains("gimple_"));
    let results = needs_parse.then(|| find_parsed_results(dump, item_id)).into_iter().flatten();
    target
        .into_iter()
        .chain(results.map(|node| strip_flags(&text[node.span])))
        .filter(|target| is_whole_variable(target))
}

fn find_parsed_results(dump: &FunctionDump, item_id: usize) -> Vec<&Node> {
    let Some(statement) = dump.get_statement(item_id) else { return Vec::new() };
    match &statement.kind {
        StatementKind::Asm(asm) => asm.outputs.iter().map(|output| &output.value).collect(),
        StatementKind::Phi { result, .. } => vec![result],
        _ => statement.as_assignment().map(|(target, _)| target).into_iter().collect(),
    }
}

/// Whether a statement's value is a single name or constant, as that of a store to memory is.
pub fn has_plain_value(statement: &str) -> bool {
    static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(" = "));
    FINDER.find(statement.as_bytes()).is_some_and(|offset| iter_words(&statement[offset..]).nth(1).is_none())
}

/// The identifiers of a statement in order, except for member names.
pub fn iter_identifiers(statement: &str) -> impl Iterator<Item = &str> {
    iter_words(statement).filter(move |word| {
        let before = &statement[..word.as_ptr().addr() - statement.as_ptr().addr()];
        !before.ends_with('.') && !before.ends_with("->")
    })
}

/// The variables, members and types in a memory reference, which a statement and a `mem`'s attributes spell alike.
pub fn iter_reference_identifiers(reference: &str) -> impl Iterator<Item = &str> {
    let is_number = |word: &str| word.starts_with(|first: char| first == '-' || first.is_ascii_digit());
    iter_words(reference).filter(move |word| !is_number(word) && !matches!(*word, "D" | "MEM"))
}

/// Whether a reference is a whole variable, with no member, index or dereference.
pub fn is_whole_variable(reference: &str) -> bool {
    iter_words(reference).next() == Some(reference)
}

/// Each occurrence of a name that is marked `(D)` or `(ab)`, and whether it is a default definition.
pub fn iter_flagged_names(dump: &FunctionDump) -> impl Iterator<Item = (&str, bool)> {
    let code = get_code_text(dump);
    let find = move |flag: &'static str| memchr::memmem::find_iter(code.as_bytes(), flag).map(move |end| (end, flag));
    find("(D)").chain(find("(ab)")).map(move |(end, flag)| {
        let before = code[..end].trim_suffix("(D)").trim_suffix("(ab)");
        (&before[before.trim_end_matches(is_name_character).len()..], flag == "(D)")
    })
}

/// Each occurrence of a name whose address is taken.
pub fn iter_addressed_names(dump: &FunctionDump) -> impl Iterator<Item = &str> {
    let code = get_code_text(dump);
    let operands = memchr::memchr_iter(b'&', code.as_bytes()).map(|offset| &code[offset + 1..]);
    operands.filter(|operand| operand.starts_with(is_name_character)).filter_map(|operand| {
        // `&p_3->x` is the address of a field.
        iter_words(operand).next().filter(|name| !operand.trim_prefix(name).trim_prefix("(ab)").starts_with("->"))
    })
}

fn get_code_text(dump: &FunctionDump) -> &str {
    let first = dump.items.iter().find(|item| item.kind == ItemKind::Code);
    first.zip(dump.items.last()).map_or("", |(first, last)| &dump.text.as_str()[first.span.to(last.span)])
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$' | '.')
}

fn strip_flags(name: &str) -> &str {
    name.trim_suffix("(ab)").trim_suffix("(D)").trim_suffix("(ab)")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_yields_its_name() {
        let declarations = [
            "static int table[2][0:D.7] = {1, 2};",
            "int (*<T35e>) (int, char) fp.1_7;",
            "intD.6 xD.2001 [value-expr: *x.1];",
            "int n_1(D) = n;",
        ];
        assert_eq!(declarations.map(|text| scan_declaration(text).1), ["table", "fp.1_7", "xD.2001", "n_1"]);
    }

    #[test]
    fn members_are_not_identifiers() {
        assert_eq!(iter_identifiers("p_1->x_2 = s.y_3;").collect::<Vec<_>>(), ["p_1", "s"]);
    }
}
