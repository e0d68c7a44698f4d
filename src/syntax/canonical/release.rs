//! Rewrites the constructs that GCC releases print differently into one spelling.
//!
//! That loses what only some releases print, so it serves only to compare the dumps of two releases.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::syntax::function_dump::FunctionDump;
use crate::syntax::function_name::extract_bare_name;
use crate::syntax::item::ItemSubkind;
use crate::syntax::level::Level;
use crate::syntax::words::strip_locations;

/// Each pattern with its replacement, in order of application.
const TREE_REWRITES: [(&str, &str); 3] = [
    // GCC 12 and later print the kind of a clobber, and GCC 14 renamed one.
    (r"\{CLOBBER\([a-z]+\)\}", "{CLOBBER}"),
    // GCC 10 and later print the type of the access.
    (r"MEM <[^\[\n]*(\[[0-9:]*\])*> \[", "MEM["),
    // Before GCC 11, a TARGET_MEM_REF has no pointer type.
    (r"MEM\[\((?:[^()\n]|\([^()\n]*\))*\)", "MEM["),
];
/// The operands of a TARGET_MEM_REF before GCC 11.
const NAMED_ADDRESS: &str =
    r"MEM\[(base: |symbol: )([^,\n]+)(?:, index: ([^,\n]+))?(?:, step: ([^,\n]+))?, offset: ([^\]\n]+)\]";
/// A release may number the hard registers differently.
const HARD_REGISTER: &str = r"\((reg\S*) [0-9]+ ([^\[\s)]+)";

static TREE_PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| TREE_REWRITES.map(|(pattern, _)| compile(pattern)));
static ADDRESS_PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(NAMED_ADDRESS));
static REGISTER_PATTERN: LazyLock<Regex> = LazyLock::new(|| compile(HARD_REGISTER));

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns are constants")
}

pub fn unify_release_spellings(level: Level, section: String) -> String {
    match level {
        Level::Asm => section,
        Level::Rtl => REGISTER_PATTERN.replace_all(&section, "($1 0 $2").into_owned(),
        Level::Generic | Level::Gimple => {
            let text = strip_locations(&remove_return_type(FunctionDump::split(level, section)));
            let rewrites = TREE_PATTERNS.iter().zip(TREE_REWRITES);
            let text = rewrites
                .fold(text, |text, (pattern, (_, replacement))| pattern.replace_all(&text, replacement).into_owned());
            ADDRESS_PATTERN.replace_all(&text, format_address).into_owned()
        }
    }
}

/// GCC prints it from version 11 on.
fn remove_return_type(dump: FunctionDump) -> String {
    let Some(item_id) = dump.iter_subkind(ItemSubkind::Signature).next() else { return dump.text };
    let (signature, range) = (dump.get_text(item_id), dump.items[item_id].span.range());
    let parameters = signature.split_once(" (").map_or(")", |(_, parameters)| parameters);
    let shortened = format!("{} ({parameters}", extract_bare_name(signature));
    let mut text = dump.text;
    text.replace_range(range, &shortened);
    text
}

fn format_address(operands: &Captures) -> String {
    let format_operand = |group: usize, operator: &str| {
        let operand = operands.get(group).map(|found| found.as_str()).filter(|&operand| operand != "0B");
        operand.map_or_default(|operand| format!(" {operator} {operand}"))
    };
    let [offset, index, step] = [(5, "+"), (3, "+"), (4, "*")].map(|(group, operator)| format_operand(group, operator));
    format!("MEM[{}{}{offset}{index}{step}]", if &operands[1] == "symbol: " { "&" } else { "" }, &operands[2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_new_spellings_become_equal() {
        let old = "f (int * p)\n{\n  _1 = MEM[base: p_2, index: _3, step: 4, offset: 8B];\n  t = {CLOBBER};\n}\n";
        let new = "int f (int * p)\n{\n  _1 = MEM <int> [(int *)p_2 + 8B + _3 * 4];\n  t = {CLOBBER(eos)};\n}\n";
        let unify = |text: &str| unify_release_spellings(Level::Gimple, text.to_owned());
        assert_eq!(unify(old), unify(new));
        assert_ne!(unify(old), unify(&new.replace("8B", "12B")));
    }
}
