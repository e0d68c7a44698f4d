//! Where the register allocator put a pseudo, and why.

use itertools::Itertools;

use super::section::FactSection;
use crate::database::Function;
use crate::syntax::allocation_log::SPILL_SLOT_NAME;
use crate::syntax::pseudo_log::{find_pseudo_classes, find_pseudo_costs, find_pseudo_slot, list_pseudo_dispositions};
use crate::syntax::rtl::{Expr, Insn, Register};
use crate::syntax::{FunctionDump, ItemKind, Level};

/// The most stores, and the most loads, that are listed for one pseudo.
const MAX_TRANSFER_COUNT: usize = 4;

/// Returns `None` if the dumps say nothing about the allocation of `pseudo`.
pub fn describe_pseudo(function: &Function, pseudo: u32) -> Option<FactSection> {
    let [ira, reload] = ["ira", "reload"].map(|name| function.get_dump(function.unit().find_pass(Level::Rtl, name)?));
    let ira_log = ira.as_deref().map_or("", FunctionDump::get_log);
    let mut section = FactSection::new(format!("Pseudo {pseudo}"));
    if let Some(location) = describe_location(ira.as_deref(), reload.as_deref(), pseudo) {
        section.push_entry("location", location);
    }
    reload.iter().for_each(|dump| push_spill_transfers(&mut section, dump, pseudo));
    if let Some(classes) = find_pseudo_classes(ira_log, pseudo) {
        let preference = if classes.preferred == classes.allocated {
            String::new()
        } else {
            format!(", preferably {}", classes.preferred)
        };
        section.push_entry("class   ", format!("{}{preference}", classes.allocated));
        if let Some(costs) = find_pseudo_costs(ira_log, pseudo, classes.allocated) {
            let in_class = costs.in_class.map_or_default(|cost| format!("{cost} in a register, "));
            section.push_entry("cost    ", format!("{in_class}{} in memory", costs.in_memory));
        }
    }
    Some(section).filter(|section| !section.entries.is_empty())
}

/// LRA may change IRA's choice, so the code after `reload` takes precedence over the log of `ira`.
fn describe_location(ira: Option<&FunctionDump>, reload: Option<&FunctionDump>, pseudo: u32) -> Option<String> {
    if let Some(slot) = reload.and_then(|dump| find_pseudo_slot(dump.get_log(), pseudo)) {
        return Some(format!("stack slot {slot}"));
    }
    let list_names = |number: u32, is_match: &dyn Fn(&Register) -> bool| {
        let registers = reload.into_iter().flat_map(|dump| iter_registers(dump, number)).filter(|it| is_match(it));
        registers.filter_map(|register| register.name.as_deref()).unique().join(", ")
    };
    let dispositions = list_pseudo_dispositions(ira.map_or("", FunctionDump::get_log), pseudo);
    // A reload register that holds a copy also names the pseudo.
    let chosen = list_names(pseudo, &|it| it.original == Some(pseudo) && dispositions.contains(&Some(it.number)));
    let names = if chosen.is_empty() { list_names(pseudo, &|it| it.original == Some(pseudo)) } else { chosen };
    if !names.is_empty() && !dispositions.contains(&None) {
        return Some(format!("register {names}"));
    }
    let choices = dispositions.iter().map(|&location| match location {
        Some(number) => match list_names(number, &|register| register.number == number) {
            name if name.is_empty() => format!("hard register {number}"),
            name => format!("register {name}"),
        },
        None => "memory".to_owned(),
    });
    if !dispositions.is_empty() {
        return Some(format!("{}, as IRA chose", choices.format(" or ")));
    }
    let is_pseudo = |register: &Register| register.name.is_none() && register.number == pseudo;
    (!iter_registers(ira.filter(|dump| !dump.items.is_empty())?, pseudo).any(is_pseudo))
        .then(|| "none: no insn has it at ira".into())
}

/// A pseudo that has a register may also be in memory, as across a call. The log has that slot under another pseudo.
fn push_spill_transfers(section: &mut FactSection, reload: &FunctionDump, pseudo: u32) {
    let is_transfer = |register: &Expr, memory: &Expr| {
        register.as_reg().is_some_and(|it| it.original == Some(pseudo))
            && memory.get_memory_attributes().is_some_and(|it| it.expression.as_deref() == Some(SPILL_SLOT_NAME))
    };
    for (term, preposition, is_store) in [("stored  ", "to", true), ("loaded  ", "from", false)] {
        let mut transfers = iter_insns(reload, pseudo).filter_map(|insn| {
            let mut operands = insn.iter_sets().map(|(to, from)| if is_store { (from, to) } else { (to, from) });
            let (_, slot) = operands.find(|(register, memory)| is_transfer(register, memory))?;
            Some(format!("{preposition} spill slot {} by insn {}", slot.format_compact(), insn.uid?))
        });
        let listed = transfers.by_ref().take(MAX_TRANSFER_COUNT).join(", ");
        if !listed.is_empty() {
            section.push_entry(term, listed + transfers.next().map_or("", |_| ", …"));
        }
    }
}

fn iter_registers(dump: &FunctionDump, number: u32) -> impl Iterator<Item = &Register> {
    iter_insns(dump, number).flat_map(|insn| insn.iter_expressions()).filter_map(|expr| expr.as_reg())
}

/// Iterates over the insns whose text has the digits of `number`.
fn iter_insns(dump: &FunctionDump, number: u32) -> impl Iterator<Item = &Insn> {
    let digits = number.to_string();
    let candidates =
        dump.iter_item_ids(ItemKind::Code).filter(move |&item_id| dump.get_text(item_id).contains(&digits));
    candidates.filter_map(|item_id| dump.get_insn(item_id))
}
