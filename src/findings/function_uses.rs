//! The functions that a function's RTL calls or takes the address of.

use crate::database::{Function, ItemRef, Unit};
use crate::ir::Body;
use crate::syntax::symbol_uses::{FunctionReference, find_function_reference};
use crate::syntax::{ItemKind, ItemSubkind};
use crate::text::Location;

pub struct FunctionUse<'b> {
    pub insn: ItemRef,
    pub reference: FunctionReference<'b>,
    /// Otherwise the insn loads the address, which some targets do before every call.
    pub is_call: bool,
    pub location: Option<Location>,
}

pub fn iter_function_uses(rtl: &Body) -> impl Iterator<Item = FunctionUse<'_>> {
    rtl.dump().iter_item_ids(ItemKind::Code).filter_map(|item_id| {
        Some(FunctionUse {
            reference: find_function_reference(rtl.dump().get_text(item_id))?,
            insn: rtl.to_item_ref(item_id),
            is_call: rtl.dump().items[item_id].subkind == ItemSubkind::CallInsn,
            location: rtl.get_location(item_id),
        })
    })
}

pub fn find_defined_function(unit: &Unit, symbol: &str) -> Option<Function> {
    unit.find_function(symbol).filter(|function| function.symbol() == Some(symbol))
}
