//! Slices of RTL, on insn chains small enough to solve by reading them. An insn's item ID is its index in the chain.

use dumpview::ir::{Body, Slicer};
use dumpview::syntax::rtl::{Expr, parse_expr};
use itertools::Itertools;
use tempfile::TempDir;

use super::def_use::open_body;

const LABEL: &str = "label";

/// Chains `patterns` with UIDs from 1.
fn open_chain(patterns: &[&str]) -> (Body, TempDir) {
    let format_insn = |(index, &pattern): (usize, &&str)| {
        let links = format!("{} {index} {} 2", index + 1, (index + 2) % (patterns.len() + 1));
        match pattern {
            LABEL => format!("(code_label {links} 9 (nil) [1 uses])\n"),
            _ if pattern.starts_with("(set (pc)") => format!("(jump_insn {links} {pattern} -1\n     (nil))\n"),
            _ => format!("(insn {links} {pattern} -1\n     (nil))\n"),
        }
    };
    let (body, directory) = open_body("253r.expand", &patterns.iter().enumerate().map(format_insn).join(""));
    assert!((0..patterns.len()).all(|item_id| body.dump().get_insn(item_id).is_some()));
    (body, directory)
}

fn create_slicer(body: &Body) -> Slicer<'_> {
    Slicer::new(body, body.program().target().to_word_layout())
}

fn create_register(number: u32) -> Expr {
    parse_expr(&format!("(reg:SI {number})")).unwrap()
}

/// The slice of the whole chain for register 100.
fn compute_slice(body: &Body, max_length: usize, input: Option<u32>) -> Option<Vec<usize>> {
    let is_input = |lvalue: &Expr, _| input.is_some_and(|number| *lvalue == create_register(number));
    create_slicer(body).compute_backward_slice(0..body.dump().items.len(), &create_register(100), max_length, is_input)
}

const STRAIGHT_LINE: [&str; 6] = [
    "(set (reg:SI 93) (const_int 7 [0x7]))",
    "(set (reg:SI 90) (neg:SI (reg:SI 80)))",
    "(set (reg:SI 91) (const_int 1 [0x1]))",
    "(set (reg:SI 91) (mult:SI (reg:SI 90) (reg:SI 93)))",
    "(set (reg:SI 92) (not:SI (reg:SI 81)))",
    "(set (reg:SI 100) (plus:SI (reg:SI 91) (reg:SI 90)))",
];

#[test]
fn a_backward_slice_omits_overwritten_and_unrelated_insns() {
    let (body, _directory) = open_chain(&STRAIGHT_LINE);
    assert_eq!(compute_slice(&body, 4, None).unwrap(), [0, 1, 3, 5]);
    assert_eq!(compute_slice(&body, 3, None), None);
}

#[test]
fn a_backward_slice_stops_at_an_input_and_keeps_earlier_constants() {
    let (body, _directory) = open_chain(&STRAIGHT_LINE);
    assert_eq!(compute_slice(&body, 9, Some(90)).unwrap(), [0, 3, 5]);
}

#[test]
fn a_skipped_insn_brings_its_jump_and_the_earlier_definition_into_the_slice() {
    let (body, _directory) = open_chain(&[
        "(set (reg:SI 100) (reg:SI 80))",
        "(set (reg:SI 90) (not:SI (reg:SI 81)))",
        "(set (reg:SI 91) (not:SI (reg:SI 82)))",
        "(set (pc) (if_then_else (ge (reg:SI 90) (const_int 0 [0])) (label_ref 6) (pc)))",
        "(set (reg:SI 100) (const_int 0 [0]))",
        LABEL,
    ]);
    assert_eq!(compute_slice(&body, 9, None).unwrap(), [0, 1, 3, 4, 5]);
}

#[test]
fn a_load_depends_only_on_the_last_store_to_its_address() {
    let (body, _directory) = open_chain(&[
        "(set (mem:SI (plus:SI (reg:SI 70) (const_int 4 [0x4])) [0  S4 A32]) (reg:SI 80))",
        "(set (mem:SI (plus:SI (reg:SI 70) (const_int 4 [0x4])) [0  S4 A32]) (reg:SI 81))",
        "(set (mem:SI (plus:SI (reg:SI 70) (const_int 8 [0x8])) [0  S4 A32]) (reg:SI 82))",
        "(set (reg:SI 100) (mem:SI (plus:SI (reg:SI 70) (const_int 4 [0x4])) [0  S4 A32]))",
    ]);
    assert_eq!(compute_slice(&body, 9, None).unwrap(), [1, 3]);
}

#[test]
fn live_in_values_are_read_before_they_are_written() {
    let (body, _directory) = open_chain(&STRAIGHT_LINE);
    let live_in = create_slicer(&body).list_live_in(3..6);
    assert_eq!(live_in.iter().map(|it| it.as_reg().unwrap().number).sorted().collect_vec(), [81, 90, 93]);
}

#[test]
fn a_forward_slice_ends_at_the_first_insn_that_reads_another_input() {
    let (body, _directory) = open_chain(&STRAIGHT_LINE);
    assert_eq!(create_slicer(&body).iter_forward_slice(0..6, &create_register(80)).collect_vec(), [0, 1, 2, 3]);
}
