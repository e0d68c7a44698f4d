use super::kind::Render;
use super::survival::render_sequence_survival;
use super::{conversion, division, fold, multiply, split};
use crate::findings::finding::{Finding, FindingDetail, SiteRole};

/// A few words for a list, such as `zext u32 → u64`.
pub fn render_title(finding: &Finding) -> String {
    get_renderer(finding).render_title()
}

/// What happened, in a sentence or two for a C programmer.
pub fn render_summary(finding: &Finding) -> String {
    let survival = match &finding.detail {
        FindingDetail::Conversion(facts) => conversion::render_outcome(facts, &finding.survival),
        FindingDetail::Division(_) | FindingDetail::Multiply(_) | FindingDetail::Split(_) => {
            render_sequence_survival(&finding.survival)
        }
        _ => String::new(),
    };
    get_renderer(finding).render_summary(&finding.pass) + &survival
}

/// The arithmetic behind the finding, one step on each line.
pub fn render_derivation(finding: &Finding) -> Vec<String> {
    get_renderer(finding).render_derivation()
}

/// A phrase such as `low word, sets the carry`.
pub fn render_role(role: SiteRole) -> String {
    match role {
        SiteRole::Fold(role) => fold::render_role(role),
        SiteRole::Division(role) => division::render_role(role),
        SiteRole::Multiple(multiple) => multiply::render_role(multiple),
        SiteRole::Split(role) => split::render_role(role),
    }
}

fn get_renderer(finding: &Finding) -> &dyn Render {
    match &finding.detail {
        FindingDetail::Conversion(facts) => facts,
        FindingDetail::Fold(facts) => facts,
        FindingDetail::Division(facts) => facts,
        FindingDetail::Multiply(facts) => facts,
        FindingDetail::Split(facts) => facts,
        FindingDetail::Libcall(facts) => facts,
        FindingDetail::Removed(facts) => facts,
        FindingDetail::Trap(facts) => facts,
        FindingDetail::Loop(facts) => facts,
        FindingDetail::Inline(facts) => facts,
        FindingDetail::Spill(facts) => facts,
    }
}
