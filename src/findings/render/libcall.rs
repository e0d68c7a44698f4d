use super::kind::Render;
use crate::findings::facts::{Libcall, LibcallCause, ResponsiblePass};
use crate::target::{FloatPrecision, RoutineOperation, RuntimeFeature, RuntimeRoutine};

impl Render for Libcall {
    fn render_title(&self) -> String {
        let origin = match &self.cause {
            LibcallCause::Routine(routine) => render_routine(*routine),
            LibcallCause::Loop => "a loop".into(),
            LibcallCause::Copy => "an aggregate".into(),
            LibcallCause::Builtin(Some(written)) => written.to_string(),
            LibcallCause::Builtin(None) | LibcallCause::Unknown => return self.symbol.to_string(),
        };
        format!("{} for {origin}", self.symbol)
    }

    fn render_summary(&self, pass: &ResponsiblePass) -> String {
        let symbol = &self.symbol;
        match &self.cause {
            LibcallCause::Routine(routine) => {
                let (operation, advice) = (render_routine(*routine), render_advice(*routine));
                match routine {
                    RuntimeRoutine::Support(_) => format!("GCC calls `{symbol}` for {operation}.{advice}"),
                    _ => format!("This {operation} is a call to `{symbol}` in the runtime library.{advice}"),
                }
            }
            LibcallCause::Loop => format!(
                "{pass} replaced a loop by a call to `{symbol}`. `-fno-tree-loop-distribute-patterns` keeps the loop."
            ),
            LibcallCause::Copy => {
                let verb = if symbol.contains("set") || symbol.contains("clr") { "Clearing" } else { "Copying" };
                format!("{verb} a structure or array calls `{symbol}`, which a freestanding program must define too.")
            }
            LibcallCause::Builtin(Some(written)) => {
                format!(
                    "GCC implements `{written}(…)` with a call to `{symbol}`. `-fno-builtin` keeps library calls as written."
                )
            }
            LibcallCause::Builtin(None) => format!("GCC implements a built-in function with a call to `{symbol}`."),
            LibcallCause::Unknown => format!("GCC added a call to `{symbol}`; the dumps do not show why."),
        }
    }
}

fn render_routine(routine: RuntimeRoutine) -> String {
    match routine {
        RuntimeRoutine::Float(operation, precision) => format!("{precision}-precision {operation}"),
        RuntimeRoutine::Integer(operation, Some(bits)) => format!("{bits}-bit {operation}"),
        RuntimeRoutine::Integer(operation, None) => operation.to_string(),
        RuntimeRoutine::Support(feature) => render_feature(feature).into(),
    }
}

fn render_feature(feature: RuntimeFeature) -> &'static str {
    match feature {
        RuntimeFeature::Atomics => "an atomic operation",
        RuntimeFeature::Exceptions => "exception handling",
        RuntimeFeature::Instrumentation => "instrumentation",
        RuntimeFeature::JumpTable => "a jump table",
        RuntimeFeature::LanguageRuntime => "a feature of the language",
        RuntimeFeature::OverflowTrap => "the overflow check of `-ftrapv`",
        RuntimeFeature::Prologue => "the prologue or epilogue",
        RuntimeFeature::StackProtector => "the stack protector",
        RuntimeFeature::ThreadLocalStorage => "a thread-local variable",
    }
}

/// A sentence after a space, or nothing.
fn render_advice(routine: RuntimeRoutine) -> &'static str {
    match routine {
        RuntimeRoutine::Float(RoutineOperation::ComplexArithmetic, _) => {
            " `-fcx-limited-range` omits its NaN handling."
        }
        RuntimeRoutine::Float(RoutineOperation::Conversion, _) => "",
        RuntimeRoutine::Float(_, FloatPrecision::Double) => {
            " If `float` is precise enough, look for a `double` operand, such as a constant without the `f` suffix."
        }
        RuntimeRoutine::Integer(RoutineOperation::Division | RoutineOperation::Remainder, _) => {
            " An unsigned division by a constant power of two needs none."
        }
        RuntimeRoutine::Support(RuntimeFeature::JumpTable) => " `-fno-jump-tables` uses comparisons instead.",
        _ => "",
    }
}
