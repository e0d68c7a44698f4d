use std::fmt;

use serde::{Serialize, Serializer};

use crate::arith::IntType;

/// An integer of the program. It prints in decimal, and is a string in JSON because it may have 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntegerValue {
    pub ty: IntType,
    pub pattern: u128,
}

impl IntegerValue {
    pub fn compute_magnitude(self) -> u128 {
        if self.ty.signed { self.ty.extend(self.pattern).unsigned_abs() } else { self.pattern & self.ty.mask() }
    }
}

impl fmt::Display for IntegerValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.ty.format_decimal(self.pattern))
    }
}

impl Serialize for IntegerValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
