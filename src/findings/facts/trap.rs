use serde::Serialize;

/// A path with undefined behavior that the compiler ended with a trap.
#[derive(Clone, Debug, Serialize)]
pub struct Trap {
    pub cause: TrapCause,
    /// The variable that is zero on that path, unless it is a temporary.
    #[serde(skip)]
    pub variable: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TrapCause {
    Null,
    Division,
}
