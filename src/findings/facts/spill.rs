use serde::Serialize;

/// The values of a function that register allocation keeps on the stack.
#[derive(Clone, Debug, Serialize)]
pub struct Spill {
    /// The source variables among them.
    pub variables: Vec<String>,
    /// What the prologue allocates, with the return address. `None` if that is not a known constant.
    pub stack_bytes: Option<u64>,
    /// The number of insns that read or write a spill slot.
    pub access_count: usize,
}
