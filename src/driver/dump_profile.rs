//! Which dumps a compilation requests from GCC, as data.
//!
//! A pass is dumped with the same modifiers whichever other passes are requested, so its file does not depend on them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use compact_str::CompactString;
use itertools::Itertools;

use super::pass_list::{ListedPass, PassFamily, find_predecessor};
use super::version::GccVersion;

/// The dumps of GENERIC and of the first GIMPLE, which GCC does not list as passes. Every profile has the first.
const FRONT_END_DUMPS: [&str; 2] = ["original", "gimple"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum DumpModifier {
    /// The pass's log.
    Details,
    /// The match.pd rules that fired.
    Folding,
    /// Source locations.
    Lineno,
    /// Basic blocks and their edges, including fallthrough edges.
    Blocks,
    /// The `DECL_UID` of each declaration.
    Uid,
    /// The messages about applied optimizations.
    Optimized,
    /// The messages about declined optimizations.
    Missed,
}

/// The modifiers of a whole family, or those that one pass adds.
type ModifierRow = (PassFamily, Option<&'static str>, &'static [DumpModifier]);

/// Other IPA passes are never dumped.
const MODIFIERS: [ModifierRow; 6] = {
    use DumpModifier::*;
    use PassFamily::*;
    [
        (Tree, None, &[Details, Folding, Lineno, Blocks, Uid]),
        (Ipa, Some("inline"), &[Optimized, Missed]),
        (Rtl, None, &[Blocks]),
        (Rtl, Some("expand"), &[Details, Lineno]),
        (Rtl, Some("loop2_unroll"), &[Optimized]),
        (Rtl, Some("combine"), &[Details]),
    ]
};

/// Without [`DumpRequest::Metadata`], only the logs that state a decision. They halve the size of the dumps.
const BRIEF_MODIFIERS: [ModifierRow; 9] = {
    use DumpModifier::*;
    use PassFamily::*;
    [
        (Tree, None, &[Lineno, Blocks, Uid]),
        (Tree, Some("einline"), &[Optimized, Missed]),
        (Tree, Some("cunrolli"), &[Optimized]),
        (Tree, Some("unrolljam"), &[Optimized]),
        (Tree, Some("vect"), &[Details]),
        (Tree, Some("cunroll"), &[Optimized]),
        (Ipa, Some("inline"), &[Optimized, Missed]),
        (Rtl, None, &[Blocks]),
        (Rtl, Some("loop2_unroll"), &[Optimized]),
    ]
};

impl DumpModifier {
    fn is_supported_by(self, version: GccVersion) -> bool {
        !matches!(self, DumpModifier::Folding | DumpModifier::Optimized | DumpModifier::Missed)
            || version.is_at_least(9, 0)
    }
}

/// One thing that a command reads. A name selects that pass or, without a number, each of its instances. A name that
/// the compiler does not have selects nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DumpRequest {
    Family(PassFamily),
    Pass(PassFamily, CompactString),
    /// A pass and its predecessor, which together show what it changed.
    Transition(PassFamily, CompactString),
    /// The GIMPLE before and after the interprocedural passes.
    IpaTransition,
    /// The log of `expand`, which says which statement emitted each insn. It doubles that dump.
    ExpansionLog,
    /// `original-raw`, from the side compile.
    RawGeneric,
    /// `earlydebug`, the DWARF tree that holds types and layouts, from the side compile.
    DebugTree,
    /// The initial values of a C source's static variables, from a compilation at `-O0`.
    InitialValues,
    /// The size of each function's code and stack frame, for which the assembler runs.
    Sizes,
    /// What takes time and adds no code: the passes' logs, and the debug information and LTO bytecode of the user's flags.
    Metadata,
    /// The part of [`Self::Metadata`] that `-g` adds. GCC locates a loop by its debug statements, if it has any.
    DebugStatements,
}

impl DumpRequest {
    pub const fn gimple(name: &'static str) -> DumpRequest {
        DumpRequest::Pass(PassFamily::Tree, CompactString::const_new(name))
    }

    pub const fn gimple_transition(name: &'static str) -> DumpRequest {
        DumpRequest::Transition(PassFamily::Tree, CompactString::const_new(name))
    }

    pub const fn rtl(name: &'static str) -> DumpRequest {
        DumpRequest::Pass(PassFamily::Rtl, CompactString::const_new(name))
    }

    /// Whether the request is for this pass itself, rather than for it as a predecessor.
    pub fn names_pass(&self, family: PassFamily, pass: &str) -> bool {
        match self {
            DumpRequest::Family(requested) => *requested == family,
            DumpRequest::Pass(requested, name) | DumpRequest::Transition(requested, name) => {
                let stem = pass.trim_end_matches(|last: char| last.is_ascii_digit());
                *requested == family && (name == pass || name == stem)
            }
            _ => false,
        }
    }
}

/// A set of requests. Collect requests, or extend a profile, to get their union.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DumpProfile {
    requests: Cow<'static, [DumpRequest]>,
}

impl DumpProfile {
    /// Every GIMPLE and RTL pass, the output of both side compiles, and the sizes.
    pub const COMPLETE: DumpProfile = {
        use DumpRequest::*;
        use PassFamily::*;
        const REQUESTS: &[DumpRequest] =
            &[Family(Tree), Family(Ipa), Family(Rtl), RawGeneric, DebugTree, InitialValues, Sizes, Metadata];
        DumpProfile { requests: Cow::Borrowed(REQUESTS) }
    };

    pub fn contains(&self, request: &DumpRequest) -> bool {
        self.requests.contains(request)
    }

    pub fn iter(&self) -> impl Iterator<Item = &DumpRequest> {
        self.requests.iter()
    }

    /// Decides for each of `passes` whether it is dumped. Without a list, as before GCC 4.7, every pass is.
    pub(super) fn select_passes<'a>(&'a self, passes: &'a [ListedPass]) -> PassSelection<'a> {
        let mut is_selected = vec![false; passes.len()];
        let inliner = passes.iter().position(|pass| pass.family == PassFamily::Ipa && pass.name == "inline");
        let first_late =
            inliner.and_then(|start| (start..passes.len()).find(|&index| passes[index].family == PassFamily::Tree));
        for ((index, pass), request) in passes.iter().enumerate().cartesian_product(self.requests.iter()) {
            let is_named = request.names_pass(pass.family, &pass.name);
            let first = match request {
                DumpRequest::IpaTransition if first_late == Some(index) => find_predecessor(passes, index),
                DumpRequest::Transition(..) if is_named => find_predecessor(passes, index),
                _ if is_named => index,
                _ => continue,
            };
            (first..=index).filter(|&it| passes[it].family == pass.family).for_each(|it| is_selected[it] = true);
        }
        PassSelection { profile: self, passes, is_selected }
    }
}

impl Extend<DumpRequest> for DumpProfile {
    fn extend<I: IntoIterator<Item = DumpRequest>>(&mut self, requests: I) {
        self.requests = self.iter().cloned().chain(requests).unique().collect();
    }
}

impl FromIterator<DumpRequest> for DumpProfile {
    fn from_iter<I: IntoIterator<Item = DumpRequest>>(requests: I) -> DumpProfile {
        DumpProfile { requests: requests.into_iter().unique().collect() }
    }
}

/// A profile, resolved against the passes of one compiler.
pub(super) struct PassSelection<'a> {
    profile: &'a DumpProfile,
    passes: &'a [ListedPass],
    /// Indexed like `passes`.
    is_selected: Vec<bool>,
}

impl PassSelection<'_> {
    fn has_family(&self, family: PassFamily) -> bool {
        self.passes.is_empty() || self.profile.contains(&DumpRequest::Family(family))
    }

    /// Before GCC 9, only `-details` logs a decision.
    fn get_modifier_rows(&self, version: GccVersion) -> &'static [ModifierRow] {
        let is_brief =
            !self.profile.contains(&DumpRequest::Metadata) && DumpModifier::Optimized.is_supported_by(version);
        if is_brief { &BRIEF_MODIFIERS } else { &MODIFIERS }
    }

    fn iter_selected_names(&self, family: PassFamily) -> impl Iterator<Item = &str> {
        let is_requested =
            move |name: &&str| *name == FRONT_END_DUMPS[0] || self.profile.iter().any(|it| it.names_pass(family, name));
        let front_end = FRONT_END_DUMPS.into_iter().filter(move |_| family == PassFamily::Tree).filter(is_requested);
        let listed = self.passes.iter().zip(&self.is_selected);
        let listed = listed.filter(move |(pass, is_selected)| **is_selected && pass.family == family);
        front_end.chain(listed.map(|(pass, _)| pass.name.as_str())).unique()
    }

    /// Lists the GIMPLE and RTL passes that get no dump, as in `tree:ccp1`.
    pub fn list_omitted_passes(&self) -> BTreeSet<String> {
        let omitted = self.passes.iter().zip(&self.is_selected).filter(|(_, is_selected)| !**is_selected);
        omitted.filter(|(pass, _)| pass.family != PassFamily::Ipa).map(|(pass, _)| pass.to_string()).collect()
    }

    /// Builds the options that write the dumps under the `-dumpbase` name.
    pub fn build_options(&self, version: GccVersion) -> Vec<String> {
        if !version.has_tree_dumps() {
            // GCC 3 records locations only with -g.
            return vec!["-da".to_owned(), "-g".to_owned()];
        }
        let build_family_options = |family: PassFamily| -> Vec<String> {
            if !self.has_family(family) {
                let names = self.iter_selected_names(family);
                return names.filter_map(|name| self.build_pass_option(family, name, version)).collect();
            }
            // GCC combines the modifiers of all options that select a pass.
            let rows = self.get_modifier_rows(version).iter().filter(|(other, ..)| *other == family);
            rows.filter_map(|(_, pass, modifiers)| format_option(family, pass.unwrap_or("all"), modifiers, version))
                .collect()
        };
        [PassFamily::Tree, PassFamily::Ipa, PassFamily::Rtl].into_iter().flat_map(build_family_options).collect()
    }

    /// Builds one option with every modifier of `pass`, or `None` if it is not selected.
    pub fn build_pass_option(&self, family: PassFamily, pass: &str, version: GccVersion) -> Option<String> {
        let is_selected = self.has_family(family) || self.iter_selected_names(family).contains(&pass);
        let rows = self
            .get_modifier_rows(version)
            .iter()
            .filter(|(other, name, _)| *other == family && name.is_none_or(|it| it == pass));
        let mut modifiers = rows.flat_map(|(.., modifiers)| modifiers.iter().copied()).collect_vec();
        if pass == "expand" && !self.has_family(family) && !self.profile.contains(&DumpRequest::ExpansionLog) {
            modifiers.retain(|&modifier| modifier != DumpModifier::Details);
        }
        format_option(family, pass, &modifiers, version).filter(|_| is_selected)
    }
}

/// `None` if `version` has none of `modifiers`.
fn format_option(family: PassFamily, pass: &str, modifiers: &[DumpModifier], version: GccVersion) -> Option<String> {
    let supported = modifiers.iter().filter(|modifier| modifier.is_supported_by(version)).join("-");
    (!supported.is_empty()).then(|| format!("-fdump-{family}-{pass}-{supported}"))
}
