//! A compiler's passes, as `-fdump-passes` lists them.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum PassFamily {
    Tree,
    Ipa,
    Rtl,
}

/// A pass that can be dumped. It displays as in `rtl:pre`.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedPass {
    pub family: PassFamily,
    /// The name in `-fdump-` options and dump files.
    pub name: String,
    /// Whether the flags enable it and every pass that contains it. A function's attributes may decide otherwise.
    pub is_enabled: bool,
}

impl fmt::Display for ListedPass {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.family, self.name)
    }
}

/// A pass is indented below the one that contains it, and its dump is named after the last word of its name.
pub fn parse_pass_list(text: &str) -> Vec<ListedPass> {
    let mut disabled_indent = None;
    let parse_line = |line: &str| {
        let (name, state) = line.split_once(':')?;
        let indent = name.len() - name.trim_start().len();
        disabled_indent = disabled_indent.filter(|&outer| outer < indent).or(state.contains("OFF").then_some(indent));
        let (family, name) = name.trim().split_once('-')?;
        let name = name.rsplit(' ').next()?.to_owned();
        // This is listed as enabled, but runs only after a loop was parallelized.
        let is_enabled = disabled_indent.is_none() && !name.starts_with("ompexpssa");
        Some(ListedPass { family: family.parse().ok()?, name, is_enabled })
    };
    text.lines().filter_map(parse_line).collect()
}

/// The index of the last enabled pass of the same family before `passes[index]`, or else zero.
pub fn find_predecessor(passes: &[ListedPass], index: usize) -> usize {
    passes[..index].iter().rposition(|pass| pass.is_enabled && pass.family == passes[index].family).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_are_named_like_their_dumps_and_inherit_a_disabled_gate() {
        let passes = parse_pass_list(
            "   tree-local-pure-const1 :  ON\n   *all_optimizations_g :  OFF\n      tree-ccp5 :  ON\n   tree-nrv :  ON\n   \
             rtl-rtl pre :  OFF\n",
        );
        let actual: Vec<_> = passes.iter().map(|pass| format!("{pass} {}", pass.is_enabled)).collect();
        assert_eq!(actual, ["tree:local-pure-const1 true", "tree:ccp5 false", "tree:nrv true", "rtl:pre false"]);
        assert_eq!(find_predecessor(&passes, 2), 0);
    }
}
