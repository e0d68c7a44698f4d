use itertools::Itertools;

use super::kind::Render;
use crate::findings::facts::{ResponsiblePass, Spill};

const MAX_LISTED_VARIABLES: usize = 12;

impl Render for Spill {
    fn render_title(&self) -> String {
        let frame = self.stack_bytes.map_or_default(|bytes| format!(", {bytes}-byte frame"));
        format!("{} insns use spill slots{frame}", self.access_count)
    }

    fn render_summary(&self, _: &ResponsiblePass) -> String {
        let names = self.variables.iter().take(MAX_LISTED_VARIABLES).map(|name| format!("`{name}`")).join(", ");
        let among = match self.variables.len().saturating_sub(MAX_LISTED_VARIABLES) {
            _ if names.is_empty() => String::new(),
            0 => format!(", among them {names}"),
            omitted_count => format!(", among them {names} and {omitted_count} more variables"),
        };
        let frame = self.stack_bytes.map_or_default(|bytes| format!(" The stack frame has {bytes} bytes."));
        format!("The register allocator keeps values on the stack for part or all of their lifetime{among}.{frame}")
    }
}
