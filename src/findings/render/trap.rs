use super::kind::Render;
use crate::findings::facts::{ResponsiblePass, Trap, TrapCause};

impl Render for Trap {
    fn render_title(&self) -> String {
        match self.cause {
            TrapCause::Null => "null dereference".into(),
            TrapCause::Division => "division by zero".into(),
        }
    }

    fn render_summary(&self, pass: &ResponsiblePass) -> String {
        let (role, value) = match self.cause {
            TrapCause::Null => ("pointer", "null"),
            TrapCause::Division => ("divisor", "zero"),
        };
        let name = self.variable.as_ref().map_or_default(|variable| format!(" `{variable}`"));
        format!(
            "On one path the {role}{name} is {value} here, which is undefined, so {pass} replaced the rest of that path \
             by a trap. If the path can be taken, handle it before this line."
        )
    }
}
