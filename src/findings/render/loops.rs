use itertools::Itertools;

use super::kind::Render;
use crate::findings::facts::{LoopOperation, LoopPosition, LoopVerdict, ResponsiblePass};
use crate::syntax::optimization_log::Unrolling;
use crate::syntax::vectorizer_log::{VectorizerDetails, VectorizerObstacle};

impl Render for LoopVerdict {
    fn render_title(&self) -> String {
        let title = match (&self.op, &self.reason) {
            (LoopOperation::Vectorize { is_scalar: true, .. }, _) => "vectorized, but the code is scalar",
            (LoopOperation::Vectorize { .. }, _) if self.applied => "vectorized",
            (LoopOperation::Vectorize { .. }, Some(reason)) => return format!("not vectorized: {reason}"),
            (LoopOperation::Vectorize { .. }, None) => "not vectorized",
            (LoopOperation::Unroll { follows_vectorization: true, .. }, _) => "unrolled after vectorization",
            (LoopOperation::Unroll { unrolling: Unrolling::Partial, .. }, _) => "unrolled",
            (LoopOperation::Unroll { .. }, _) => "completely unrolled",
            (LoopOperation::FinalValue { .. }, _) => "final value computed directly",
            (LoopOperation::TailRecursion, _) => "recursion → loop",
            (LoopOperation::Hoist { reference }, _) => return format!("load of {reference} hoisted"),
        };
        title.into()
    }

    fn render_summary(&self, pass: &ResponsiblePass) -> String {
        let noun = match &self.position {
            LoopPosition::SameLine => "loop".into(),
            LoopPosition::OtherLine(line) => format!("loop at line {line}"),
            LoopPosition::OtherFile(location) => format!("loop at {}:{}", location.file, location.line),
            LoopPosition::Enclosing => "loop around this line".into(),
            LoopPosition::InFunction => "loop at an unknown line".into(),
        };
        match &self.op {
            &LoopOperation::Vectorize { details, is_scalar } if self.applied => {
                let size = self.reason.as_ref().map_or_default(|reason| reason.trim_prefix("loop vectorized"));
                let verdict = match is_scalar {
                    true => format!("GCC reports the {noun} as vectorized, but emits no vector insn for it."),
                    false => format!("The {noun} was vectorized{size}."),
                };
                verdict + &render_vector_caveats(details)
            }
            LoopOperation::Vectorize { details, .. } => match &self.reason {
                Some(reason) => {
                    let advice = details.obstacle.map_or_default(|obstacle| format!(" {}", render_advice(obstacle)));
                    let is_omitted = details.has_nonconsecutive_access && !reason.contains("not consecutive");
                    let note = if is_omitted { " GCC also reports \"not consecutive access\"." } else { "" };
                    format!("The {noun} was not vectorized. GCC's reason: {reason}.{advice}{note}")
                }
                None => format!("The {noun} was not vectorized. `-fdump-tree-vect-details` records the reason."),
            },
            LoopOperation::Hoist { reference } => format!(
                "After {}, the loop no longer reads `{reference}` on each iteration, so it misses a change by an \
                 interrupt handler, a device or another thread. Such memory must be `volatile` or atomic.",
                if *pass == ResponsiblePass::Unknown { "optimization" } else { pass.as_str() }
            ),
            LoopOperation::Unroll { follows_vectorization: true, .. } => format!(
                "{pass} unrolled one of the loops that vectorization left: the vector loop, or a loop for the remaining \
                 iterations."
            ),
            LoopOperation::Unroll { unrolling, .. } => match unrolling {
                Unrolling::Complete => {
                    format!("{pass} replaced the {noun} by one copy of its body for each iteration.")
                }
                Unrolling::SingleIteration => {
                    format!("{pass} found that the {noun} never repeats, and kept only its body.")
                }
                Unrolling::Partial => format!("{pass} unrolled the loop, so each trip runs several iterations."),
            },
            LoopOperation::FinalValue { variables } => {
                let names = variables.iter().map(|name| format!("`{name}`")).join(", ");
                let subject = if names.is_empty() { "a temporary" } else { &names };
                format!("{pass} computes the value of {subject} after the {noun} directly, without iterating.")
            }
            LoopOperation::TailRecursion => {
                format!("{pass} replaced the recursive call by a jump to the start, so it needs no stack.")
            }
        }
    }
}

/// Sentences after a space, or nothing.
fn render_vector_caveats(details: VectorizerDetails) -> String {
    const ALIAS_CHECK: &str = " A scalar copy runs if the pointers overlap; `restrict` removes that run-time test.";
    const ORDERED_REDUCTION: &str =
        " Its floating-point sum adds one element at a time, to keep their order; `-ffast-math` allows another order.";
    let caveats = [(details.has_alias_check, ALIAS_CHECK), (details.has_ordered_reduction, ORDERED_REDUCTION)];
    caveats.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
}

fn render_advice(obstacle: VectorizerObstacle) -> &'static str {
    use VectorizerObstacle::*;
    match obstacle {
        VolatileAccess => "Each `volatile` access must stay separate.",
        Call => "It has a call, an `asm` or an access such as a structure copy. A call must be inlined or moved out.",
        ControlFlow => "It has an early exit, an inner loop, or a branch that cannot become a conditional expression.",
        InnerLoops => "Its inner loops have their own verdicts.",
        UnknownIterationCount => "The number of iterations must be known when the loop starts.",
        Dependence => "One iteration may access memory that another writes.",
        AliasCheck => {
            "The pointers may overlap: declare them `restrict`, or allow a run-time test with `-O3`. GCC may then find \
             another obstacle."
        }
        Epilogue => {
            "The iteration count may not be a multiple of the vector length, and this cost model allows no loop for the \
             rest. `-O3` allows one, but GCC may then find the vector code no faster."
        }
        Cost => "GCC estimates that the vector code would be no faster.",
        Recurrence => "A variable depends on its value in the previous iteration, in a way that GCC cannot reorder.",
        IndirectAccess => "An address does not advance by a fixed step.",
        UnsupportedOperation => "GCC has no vector code for one of its operations on this target; `-march` may add it.",
        UnsupportedType => "The target has no vector of one of its types, unless `-march` or `-mfpu` adds it.",
    }
}
