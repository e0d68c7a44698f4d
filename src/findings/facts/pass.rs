use std::fmt;

use compact_str::CompactString;

use crate::database::PassId;

/// The part of the compiler that performed a transformation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ResponsiblePass {
    /// The transformation precedes the first dump.
    FrontEnd,
    /// One of several passes that were not dumped.
    Unknown,
    Pass {
        id: PassId,
        name: CompactString,
    },
}

impl ResponsiblePass {
    /// The value of the `pass` field in JSON.
    pub fn as_str(&self) -> &str {
        match self {
            ResponsiblePass::FrontEnd => "front-end",
            ResponsiblePass::Unknown => "unknown",
            ResponsiblePass::Pass { name, .. } => name,
        }
    }
}

impl fmt::Display for ResponsiblePass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
