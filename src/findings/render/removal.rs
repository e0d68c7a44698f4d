use super::kind::Render;
use crate::findings::facts::{Assumption, Construct, Removal, RemovalCause, ResponsiblePass, SourceOperation};

impl Render for Removal {
    fn render_title(&self) -> String {
        let subject = &self.subject;
        match (self.construct, self.assumes) {
            (Construct::Branch, Some(Assumption::Null)) => format!("null check {subject}"),
            (Construct::Branch, _) => format!("test {subject}"),
            (Construct::Store, _) => format!("store to {subject}"),
            (Construct::Call, _) => format!("call to {subject}"),
            (Construct::Loop, _) if self.cause == RemovalCause::InvariantCondition => {
                "loop with an invariant condition".into()
            }
            (Construct::Loop, Some(Assumption::Nothing)) => "loop without effect".into(),
            (Construct::Loop, _) => "loop, possibly as a result of another removal".into(),
        }
    }

    fn render_summary(&self, pass: &ResponsiblePass) -> String {
        let subject = &self.subject;
        let actor = if *pass == ResponsiblePass::FrontEnd { "The front end" } else { pass.as_str() };
        let object = match self.construct {
            Construct::Branch => format!("the test `{subject}`"),
            Construct::Store => format!("the store to `{subject}`"),
            Construct::Call => format!("the call to `{subject}`"),
            Construct::Loop => "the loop".into(),
        };
        let scope = if self.is_inlined { " from this inlined copy" } else { "" };
        format!("{actor} removed {object}{scope}{}.{}", render_cause(self), render_assumption(self))
    }
}

fn render_cause(removal: &Removal) -> String {
    const WIPE_ADVICE: &str = "To erase a secret, use `explicit_bzero` or volatile stores";
    let is_wipe = match removal.construct {
        Construct::Call => matches!(removal.subject.as_str(), "memset" | "bzero"),
        _ => removal.cause != RemovalCause::Unused,
    };
    let advice = if is_wipe { format!(". {WIPE_ADVICE}") } else { String::new() };
    match &removal.cause {
        RemovalCause::ConstantCondition(Some(value)) => format!(" as always {value}"),
        RemovalCause::RewrittenCondition(value) => {
            format!(", the front end's form of this line's test, as always {value}")
        }
        RemovalCause::ConstantCondition(None) => " as constant".into(),
        RemovalCause::UnreachableCall(callee) => format!(", and with it a call to `{callee}` that it guards"),
        RemovalCause::Overwritten { store, is_fixed_address } => {
            format!(
                ": a later store overwrites it{}, and no load remains between the two{}",
                store.line.map_or_default(|_| format!(", as{}", render_position(store))),
                if *is_fixed_address { ". A hardware register needs `volatile`" } else { "" }
            )
        }
        RemovalCause::LifetimeEnd(variable) => {
            format!(": `{variable}` is not read again before its lifetime ends{advice}")
        }
        RemovalCause::Freed(call) => {
            format!(": the memory is freed{} without being read{advice}", render_position(call))
        }
        RemovalCause::WriteOnlyVariable => {
            ": no function reads that variable. One that a debugger or hardware reads needs `volatile`".into()
        }
        RemovalCause::EmptyLoop if removal.assumes.is_some() => {
            ": it has no side effect, and no remaining code needs what it computes. A delay loop needs a `volatile` \
             counter or an `asm volatile` in its body"
                .into()
        }
        RemovalCause::EmptyLoop => ": no remaining code needs what it computes".into(),
        RemovalCause::InvariantCondition => {
            ": nothing in it changes its condition, and GCC assumes that a loop without side effects ends. A flag that \
             other code sets needs `volatile` or an atomic type"
                .into()
        }
        RemovalCause::Unused => format!(": no remaining code needs its result or its effects{advice}"),
    }
}

/// Sentences after a space, or nothing.
fn render_assumption(removal: &Removal) -> String {
    let premise = removal.premise.as_ref();
    let operation = premise.map(|premise| format!("`{}`{}", premise.expression, render_position(premise)));
    match (removal.assumes, operation) {
        (Some(Assumption::Null), Some(operation)) => format!(
            " The pointer was used in {operation}, so GCC assumes that it is not null. Test it before that use."
        ),
        (Some(Assumption::Null), None) => " The parameter is `this` or is declared `nonnull`.".into(),
        (Some(Assumption::Overflow), operation) => format!(
            " GCC assumes that {} does not overflow, which would be undefined. Test the operands first, or compile \
             with `-fno-strict-overflow`.",
            operation.as_deref().unwrap_or("the arithmetic")
        ),
        (Some(Assumption::Bounds), Some(operation)) => format!(
            " GCC assumes that {operation} is within the array, which limits the index. Check the bound, and test it \
             before the access."
        ),
        (Some(Assumption::Aliasing), Some(operation)) => format!(
            " GCC assumes that {operation} is other memory, because its type differs. If the two can overlap, use \
             `memcpy` or compile with `-fno-strict-aliasing`."
        ),
        (Some(Assumption::Nothing), _) if removal.construct == Construct::Branch => {
            " This does not rely on undefined behavior.".into()
        }
        (None, _) if removal.construct == Construct::Branch => " The dumps do not show what it assumed.".into(),
        (None, _) if removal.construct == Construct::Loop && removal.cause != RemovalCause::InvariantCondition => {
            " It may be dead only because of another removal in this function, and what that one assumed.".into()
        }
        _ => String::new(),
    }
}

/// ` at line 9`, or nothing.
fn render_position(operation: &SourceOperation) -> String {
    match (&operation.file, operation.line) {
        (Some(file), Some(line)) if operation.is_in_other_file => format!(" at {file}:{line}"),
        (_, line) => line.map_or_default(|line| format!(" at line {line}")),
    }
}
