use serde::{Serialize, Serializer};

use crate::target::RuntimeRoutine;

/// A call that the source does not have.
#[derive(Clone, Debug, Serialize)]
pub struct Libcall {
    pub symbol: String,
    #[serde(serialize_with = "serialize_cause")]
    pub cause: LibcallCause,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LibcallCause {
    /// The symbol identifies the operation.
    Routine(RuntimeRoutine),
    /// Loop distribution recognized the function in a loop.
    Loop,
    /// An aggregate is copied or cleared.
    Copy,
    /// It replaces another call. Holds the name of the function or macro in the source, if that is known.
    Builtin(Option<String>),
    Unknown,
}

fn serialize_cause<S: Serializer>(cause: &LibcallCause, serializer: S) -> Result<S::Ok, S::Error> {
    let name = match cause {
        LibcallCause::Routine(RuntimeRoutine::Float(..)) => Some("float"),
        LibcallCause::Routine(RuntimeRoutine::Integer(..)) => Some("integer"),
        LibcallCause::Routine(RuntimeRoutine::Support(_)) => Some("runtime"),
        LibcallCause::Loop => Some("loop"),
        LibcallCause::Copy => Some("copy"),
        LibcallCause::Builtin(_) => Some("builtin"),
        LibcallCause::Unknown => None,
    };
    name.serialize(serializer)
}
