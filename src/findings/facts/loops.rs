use serde::{Serialize, Serializer};

use crate::syntax::optimization_log::Unrolling;
use crate::syntax::vectorizer_log::VectorizerDetails;
use crate::text::Location;

/// The final decision on one transformation of a loop.
#[derive(Clone, Debug, Serialize)]
pub struct LoopVerdict {
    #[serde(serialize_with = "serialize_name")]
    pub op: LoopOperation,
    pub applied: bool,
    /// GCC's own words. `None` if the dumps have no log.
    pub reason: Option<String>,
    #[serde(skip)]
    pub position: LoopPosition,
}

/// Where the loop's `for` or `while` is, relative to the location of the finding.
#[derive(Clone, Debug)]
pub enum LoopPosition {
    SameLine,
    OtherLine(u32),
    OtherFile(Location),
    /// The finding's line has neither keyword, and the loop's line is unknown.
    Enclosing,
    /// The finding is at the function's name, and the loop's line is unknown.
    InFunction,
}

#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum LoopOperation {
    Vectorize {
        details: VectorizerDetails,
        /// The vectorizer accepted the loop, but no insn of it operates on a vector.
        is_scalar: bool,
    },
    Unroll {
        unrolling: Unrolling,
        /// The loop may be one that the vectorizer made: the vector loop, or the one for the remaining iterations.
        follows_vectorization: bool,
    },
    FinalValue {
        /// The source variables whose values are computed without the loop.
        variables: Vec<String>,
    },
    TailRecursion,
    /// A loop that waits for memory to change no longer reads it.
    Hoist {
        /// The memory, in C syntax.
        reference: String,
    },
}

fn serialize_name<S: Serializer>(op: &LoopOperation, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(op.into())
}
