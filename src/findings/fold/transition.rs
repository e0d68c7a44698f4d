use super::detected::{DetectedFold, TokenRef};
use crate::findings::context::DetectorContext;
use crate::findings::facts::Fold;
use crate::findings::pass_role::PassRole;
use crate::ir::Body;
use crate::syntax::words::assigns_integer;
use crate::text::Span;

/// A function before and after one pass.
pub struct PassTransition<'a> {
    pub context: &'a DetectorContext<'a>,
    pub before: &'a Body,
    pub after: &'a Body,
}

impl<'a> PassTransition<'a> {
    pub fn has_role(&self, role: PassRole) -> bool {
        self.context.has_role(self.after.pass(), role)
    }

    /// Attributes `fold` to this pass, as inferred. The operation is at `span` of `item_id` in [`Self::before`].
    pub fn attribute_fold(&self, fold: Fold, item_id: usize, span: Span, result: Option<TokenRef>) -> DetectedFold {
        let item = self.before.to_item_ref(item_id);
        DetectedFold {
            fold,
            pass: self.context.get_responsible_pass(self.after.pass()),
            location: self.context.links.find_origin(item).map(|(location, _)| location),
            is_recorded: false,
            operation: Some((item, Some(span))),
            result,
        }
    }

    /// Refers to the statement `item_id` in [`Self::after`], and to its constant `value` if it has one.
    pub fn find_constant(&self, item_id: usize, value: i128) -> TokenRef {
        let statement = self.after.dump().get_statement(item_id);
        let node = statement.and_then(|statement| statement.iter_nodes().find(|node| node.as_integer() == Some(value)));
        (self.after.to_item_ref(item_id), node.map(|node| node.span))
    }

    /// Returns the name and value of the statement `item_id` in [`Self::after`], if it has the form `x_1 = 42`.
    pub fn find_constant_definition(&self, item_id: usize) -> Option<(&'a str, i128)> {
        let dump = self.after.dump();
        let name = assigns_integer(dump.get_text(item_id)).then(|| self.after.find_ssa_result(item_id))??;
        Some((name, dump.get_statement(item_id)?.as_assignment()?.1.as_integer()?))
    }
}
