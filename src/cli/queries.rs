//! What a command reads, given its options.

use itertools::Itertools;
use strum::VariantArray;

use super::args::{CfgArgs, ExplainArgs, GrepArgs, ShowArgs};
use crate::session::{Kind, Query};

impl ExplainArgs {
    pub fn to_query(&self) -> Query {
        let printed_kinds = if self.kind.is_empty() { Kind::VARIANTS } else { &self.kind };
        let kinds = printed_kinds.iter().copied().chain(self.deny.iter().map(|rule| rule.kind));
        // The history of a line spans every pass.
        if self.line.is_some() && !self.json {
            Query::Analysis
        } else if self.all || self.function.is_some() || (self.json && self.input.find_database().is_none()) {
            Query::Findings(kinds.unique().collect())
        } else {
            Query::BriefFindings(kinds.unique().collect())
        }
    }
}

impl ShowArgs {
    pub fn to_query(&self) -> Query {
        let (function, pass) = (self.function.clone(), self.pass.clone());
        if self.diff { Query::PassDiff { function, pass } } else { Query::Pass { function: Some(function), pass } }
    }
}

impl CfgArgs {
    pub fn to_query(&self) -> Query {
        Query::Pass { function: Some(self.function.clone()), pass: self.pass.clone() }
    }
}

impl GrepArgs {
    pub fn to_query(&self) -> Query {
        // A summary names the pass in which a match disappears.
        self.pass
            .clone()
            .filter(|_| !self.summary)
            .map_or(Query::AllPasses, |pass| Query::Pass { function: self.function.clone(), pass })
    }
}
