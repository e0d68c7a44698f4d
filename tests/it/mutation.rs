//! Changes of one RTL code or constant in a dump, such as a faulty back end would make.

use std::ops::Range;

use dumpview::session::{Function, PassId};

/// Pairs of RTL codes that a back end could confuse.
const CONFUSED_CODES: [(&str, &str); 14] = [
    ("plus", "minus"),
    ("plus", "mult"),
    ("ashiftrt", "lshiftrt"),
    ("ashift", "lshiftrt"),
    ("zero_extend", "sign_extend"),
    ("ltu", "geu"),
    ("ltu", "gtu"),
    ("lt", "ge"),
    ("eq", "ne"),
    ("and", "ior"),
    ("xor", "ior"),
    ("neg", "not"),
    ("div", "udiv"),
    ("mod", "umod"),
];

/// A replacement of some text in a dump file.
#[derive(Debug)]
pub struct Mutation {
    pub range: Range<usize>,
    pub replacement: String,
}

impl Mutation {
    pub fn apply_to(&self, dump_text: &mut String) {
        dump_text.replace_range(self.range.clone(), &self.replacement);
    }
}

/// Lists every mutation of the pattern of one item, which need not be an insn.
pub fn list_mutations(function: &Function, pass: PassId, item_id: usize) -> Vec<Mutation> {
    let (section_start, dump) = (function.find_section(pass).unwrap().range.start, function.get_dump(pass).unwrap());
    let (insn_start, mut mutations) = (section_start as usize + dump.items[item_id].span.start as usize, Vec::new());
    let pattern = dump.get_insn(item_id).and_then(|insn| insn.pattern.as_ref());
    for expr in pattern.into_iter().flat_map(|pattern| pattern.walk()) {
        let (start, end, code) =
            (insn_start + expr.span.start as usize, insn_start + expr.span.end as usize, expr.code.to_string());
        // The result of a shift by the whole width is the target's to define.
        let neighbors = expr.as_int().into_iter().flat_map(|value| [value - 1, value + 1]);
        for value in neighbors.filter(|value| ![-1, 8, 16, 32, 64].contains(value)) {
            mutations.push(Mutation { range: start..end, replacement: format!("(const_int {value} [{value:#x}])") });
        }
        let confusions =
            CONFUSED_CODES.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).filter(|&(from, _)| from == code);
        mutations.extend(
            confusions
                .map(|(from, to)| Mutation { range: start + 1..start + 1 + from.len(), replacement: to.to_owned() }),
        );
    }
    mutations
}
