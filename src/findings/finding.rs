use itertools::Itertools;
use serde::Serialize;

use super::facts::{
    CheckResult, Conversion, Division, DivisionRole, Fold, FoldRole, InlineVerdict, Libcall, LoopVerdict, Multiply,
    Removal, ResponsiblePass, Spill, Split, SplitRole, Survival, Trap,
};
use super::replay::Replay;
use crate::database::ItemRef;
use crate::syntax::rtl::Insn;
use crate::text::{Location, Span};

/// One transformation by the compiler, as data. The `render` module produces its text.
#[derive(Clone, Debug)]
pub struct Finding {
    pub detail: FindingDetail,
    pub location: Option<Location>,
    pub pass: ResponsiblePass,
    /// Whether the dumps state it. Otherwise it is inferred.
    pub is_recorded: bool,
    pub sites: Vec<Site>,
    pub survival: Survival,
    /// `None` if there is nothing to execute.
    pub replay: Option<Replay>,
}

#[derive(Clone, Debug, Serialize, strum::EnumDiscriminants)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[strum_discriminants(
    name(Kind),
    derive(Hash, PartialOrd, Ord, strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)
)]
#[strum_discriminants(derive(Serialize, serde::Deserialize), strum(serialize_all = "lowercase"))]
pub enum FindingDetail {
    Conversion(Conversion),
    Fold(Fold),
    Division(Division),
    Multiply(Multiply),
    Split(Split),
    Libcall(Libcall),
    Removed(Removal),
    Trap(Trap),
    Loop(LoopVerdict),
    Inline(InlineVerdict),
    Spill(Spill),
}

/// A statement, insn or instruction that belongs to a finding.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub item: ItemRef,
    /// The tokens to highlight, relative to the item's text. `None` highlights the whole item.
    pub span: Option<Span>,
    pub role: Option<SiteRole>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteRole {
    Fold(FoldRole),
    Division(DivisionRole),
    /// The insn computes this multiple of a multiplication's operand.
    Multiple(i128),
    Split(SplitRole),
}

impl Site {
    pub(super) fn from_item(item: ItemRef) -> Site {
        Site { item, span: None, role: None }
    }

    /// Highlights the source of the insn's `set`, if it has exactly one.
    pub(super) fn from_insn(item: ItemRef, insn: &Insn, role: Option<SiteRole>) -> Site {
        let span = insn.iter_sets().exactly_one().ok().map(|(_, source)| source.span);
        Site { item, span, role }
    }
}

impl Finding {
    /// Creates a recorded finding of unknown survival, with a site for each of `items`.
    pub(super) fn new(
        detail: FindingDetail,
        location: Option<Location>,
        pass: ResponsiblePass,
        items: impl IntoIterator<Item = ItemRef>,
    ) -> Finding {
        let sites = items.into_iter().map(Site::from_item).collect();
        Finding { detail, location, pass, is_recorded: true, sites, survival: Survival::Unknown, replay: None }
    }

    /// The name by which a user selects the finding: the function that it calls, or else its cause or operation.
    pub fn get_subject(&self) -> Option<&str> {
        match &self.detail {
            FindingDetail::Conversion(conversion) => conversion.symbol.as_deref(),
            FindingDetail::Division(division) => division.symbol.as_deref(),
            FindingDetail::Split(split) => split.symbol.as_deref(),
            FindingDetail::Libcall(libcall) => Some(&libcall.symbol),
            FindingDetail::Removed(removal) => removal.assumes.map(Into::into),
            FindingDetail::Trap(trap) => Some(trap.cause.into()),
            FindingDetail::Loop(verdict) => Some((&verdict.op).into()),
            FindingDetail::Inline(verdict) => Some(&verdict.callee),
            FindingDetail::Fold(_) | FindingDetail::Multiply(_) | FindingDetail::Spill(_) => None,
        }
    }

    pub fn kind(&self) -> Kind {
        Kind::from(&self.detail)
    }

    pub fn check(&self) -> Option<&CheckResult> {
        match &self.detail {
            FindingDetail::Division(Division { check, .. })
            | FindingDetail::Multiply(Multiply { check, .. })
            | FindingDetail::Split(Split { check, .. }) => Some(check),
            _ => None,
        }
    }

    pub fn is_refuted(&self) -> bool {
        matches!(self.check(), Some(CheckResult::Refuted { .. }))
    }
}
