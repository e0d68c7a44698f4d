use serde::{Deserialize, Serialize};

/// The exit status of a command that ran without an error. Errors exit with status 2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommandStatus {
    #[default]
    Success = 0,
    /// A finding is refuted, an item is unparsed, or results or builds differ.
    Failure = 1,
    /// Nothing failed, but some pass could not be evaluated or some data could not be compared.
    Incomplete = 3,
}

impl CommandStatus {
    pub fn from_failure(has_failed: bool) -> CommandStatus {
        if has_failed { CommandStatus::Failure } else { CommandStatus::Success }
    }
}
