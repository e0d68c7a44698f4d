use super::kind::Render;
use crate::findings::facts::{InlineVerdict, ResponsiblePass};
use crate::findings::pass_role::PassRole;

impl Render for InlineVerdict {
    fn render_title(&self) -> String {
        format!("{} {}", self.callee, if self.applied { "inlined" } else { "not inlined" })
    }

    fn render_summary(&self, pass: &ResponsiblePass) -> String {
        let callee = &self.callee;
        if self.applied {
            let inliner = if PassRole::InlinesEarly.is_role_of(pass.as_str()) { "early inliner" } else { "inliner" };
            return format!("The {inliner} replaced this call by the body of `{callee}`.");
        }
        let verdict = match callee.split_once('.') {
            Some((whole, _)) => format!("GCC split `{whole}`, and the part `{callee}` remains a call."),
            None => format!("The call to `{callee}` was not inlined."),
        };
        match &self.reason {
            Some(reason) => format!("{verdict} GCC's reason: {reason}{}.", render_clarification(reason)),
            None => verdict,
        }
    }
}

fn render_clarification(reason: &str) -> &'static str {
    match reason {
        "function not inlinable" => ", as with `noinline` or variable arguments",
        "call is unlikely and code size would grow" => {
            "; that holds on a cold path, for a `noreturn` or `cold` callee, and for every call under `-Os`"
        }
        "--param max-inline-insns-auto limit reached" => ": the callee is too large",
        _ => "",
    }
}
