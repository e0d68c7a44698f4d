//! The ways in which a run ends.

use std::fmt;

use serde::Serialize;

/// Why a run ended before its function returned.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("{0}")]
    Terminated(Termination),
    #[error("{}", .0.description)]
    Undefined(Box<UndefinedBehavior>),
    /// A gap in the interpreter or in the dumps, and not a fault of the program or of the compiler.
    #[error("{0} cannot be evaluated")]
    Unsupported(Box<str>),
    /// The run ended, but other passes disagree with it and it relied on this assumption.
    #[error("the result depends on a guess: {0}")]
    Guess(Box<str>),
    #[error(transparent)]
    Limit(#[from] Limit),
}

/// How a program ends on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Termination {
    Exit(i64),
    Abort,
    Trap,
    /// It calls an unknown function that does not return.
    NoReturn,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UndefinedBehavior {
    pub behavior: Behavior,
    /// With the values involved, such as "2147483647 + 1 overflows 32 bits".
    pub description: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Behavior {
    Overflow,
    Shift,
    Division,
    Null,
    Bounds,
    Lifetime,
    Uninitialized,
    Aliasing,
    Unreachable,
    ReadOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("does not terminate within the step limit of {0}")]
    Steps(u64),
    #[error("exceeds the call depth limit of {0}")]
    CallDepth(usize),
    #[error("exceeds the stack size limit of {} KB", .0 >> 10)]
    Stack(u64),
    #[error("exceeds the memory limit of {} MB", .0 >> 20)]
    Memory(u64),
    #[error("has more objects than fit the target's address space with gaps between them")]
    AddressSpace,
    #[error("exceeds the output limit of {} MB", .0 >> 20)]
    Output(usize),
}

impl Stop {
    pub fn undefined(behavior: Behavior, description: impl Into<String>) -> Stop {
        Stop::Undefined(Box::new(UndefinedBehavior { behavior, description: description.into() }))
    }

    /// `subject` is a noun phrase, such as "a call of `fopen`".
    pub fn unsupported(subject: impl fmt::Display) -> Stop {
        Stop::Unsupported(subject.to_string().into())
    }

    /// `role` says what the value was needed as, such as "an address".
    pub fn uninitialized(role: &str) -> Stop {
        Stop::undefined(Behavior::Uninitialized, format!("{role} depends on an uninitialized value"))
    }

    pub fn get_behavior(&self) -> Option<Behavior> {
        if let Stop::Undefined(undefined) = self { Some(undefined.behavior) } else { None }
    }
}

impl fmt::Display for Termination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Termination::Exit(status) => write!(f, "{status}"),
            Termination::Abort => f.write_str("abort"),
            Termination::Trap => f.write_str("trap"),
            Termination::NoReturn => f.write_str("no return"),
        }
    }
}
