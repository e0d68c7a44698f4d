use super::facts::{Construct, Fold, LoopOperation, LoopVerdict, RemovalCause};
use super::finding::{Finding, FindingDetail};

/// How likely a finding is to need the user's attention, from the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub enum Rank {
    Refuted,
    /// The program may not do what its source suggests.
    Behavior,
    /// A call or a memory access that the source does not show.
    Cost,
    /// An optimization that GCC applied or declined.
    Decision,
    /// Arithmetic that has instructions in the final code.
    Surviving,
    /// Arithmetic that may have instructions in the final code.
    UnknownSurvival,
    Free,
}

impl Rank {
    pub fn from_finding(finding: &Finding) -> Rank {
        match &finding.detail {
            _ if finding.is_refuted() => Rank::Refuted,
            FindingDetail::Trap(_) | FindingDetail::Fold(Fold { overflow: Some(true), .. }) => Rank::Behavior,
            FindingDetail::Loop(LoopVerdict { op: LoopOperation::Hoist { .. }, .. }) => Rank::Behavior,
            FindingDetail::Removed(removal) => match (removal.construct, &removal.cause) {
                _ if removal.assumes_defined_behavior() => Rank::Behavior,
                (Construct::Loop, _) | (_, RemovalCause::LifetimeEnd(_) | RemovalCause::Freed(_)) => Rank::Behavior,
                _ => Rank::Decision,
            },
            FindingDetail::Libcall(_) | FindingDetail::Spill(_) => Rank::Cost,
            FindingDetail::Loop(_) | FindingDetail::Inline(_) => Rank::Decision,
            FindingDetail::Fold(_) => Rank::Free,
            _ => match finding.survival.as_bool() {
                Some(true) => Rank::Surviving,
                None => Rank::UnknownSurvival,
                Some(false) => Rank::Free,
            },
        }
    }
}
