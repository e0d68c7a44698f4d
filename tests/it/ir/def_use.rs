//! Dominators, def-use chains and types, on dumps small enough to solve by reading them.

use std::fs;

use dumpview::arith::IntType;
use dumpview::database::{Build, PassId};
use dumpview::ir::{BlockId, Body, Evidence};
use tempfile::TempDir;

pub fn open_body(pass_name: &str, code: &str) -> (Body, TempDir) {
    let directory = TempDir::new().unwrap();
    let header = ";; Function f (f, funcdef_no=0, decl_uid=1, cgraph_uid=1, symbol_order=0)\n\n";
    fs::write(directory.path().join(format!("a.c.{pass_name}")), format!("{header}{code}")).unwrap();
    let build = Build::open(&[&directory]).unwrap();
    (Body::get(&build.units[0].functions()[0], PassId(0)).unwrap(), directory)
}

const GIMPLE_LOOP: &str = "\
int f (short int n, count_t limit)
{
  int i;
  int _1;

  <bb 2> :
  _1 = (int) n_3(D);

  <bb 3> :
  # i_2 = PHI <_1(2), i_5(4), i_2(5)>
  if (i_2 < limit_4(D))
    goto <bb 4>; [INV]
  else
    goto <bb 5>; [INV]

  <bb 4> :
  i_5 = i_2 * i_2;
  goto <bb 3>; [INV]

  <bb 5> :
  if (_1 != 0)
    goto <bb 3>; [INV]
  else
    goto <bb 6>; [INV]

  <bb 6> :
  return i_2;

}
";

#[test]
fn a_loop_with_two_latches_has_one_header() {
    let (body, _directory) = open_body("252t.optimized", GIMPLE_LOOP);
    let dominators = body.cfg().block_ids().map(|block| body.dominators().get_immediate_dominator(block).unwrap().0);
    assert_eq!(dominators.collect::<Vec<_>>(), [0, 2, 3, 3, 5]);
    let [only] = body.loops().loops() else { panic!("expected one loop") };
    assert_eq!((only.header, &only.latches[..], only.blocks.len()), (BlockId(3), &[BlockId(4), BlockId(5)][..], 3));
}

#[test]
fn ssa_uses_include_a_phi_of_its_own_result() {
    let (body, _directory) = open_body("252t.optimized", GIMPLE_LOOP);
    let uses = body.iter_ssa_uses("i_2").map(|item_id| body.dump().get_text(item_id).split(' ').next().unwrap());
    assert_eq!(uses.collect::<Vec<_>>(), ["#", "if", "i_5", "i_5", "return"]);
    assert_eq!(body.dump().get_text(body.symbols().find_definition("i_5").unwrap()), "i_5 = i_2 * i_2;");
}

#[test]
fn an_undefined_typedef_is_inferred_from_a_comparison() {
    let (body, _directory) = open_body("252t.optimized", GIMPLE_LOOP);
    let find_type = |name| body.types().find_name_type(name).map(|ty| (ty.value.to_int_type().unwrap(), ty.evidence));
    assert_eq!(find_type("n_3"), Some((IntType::signed(16), Evidence::Recorded)));
    assert_eq!(find_type("limit_4"), Some((IntType::signed(32), Evidence::Inferred)));
}

#[test]
fn a_register_definition_reaches_around_a_loop_until_it_is_overwritten() {
    let code = "\
(note 1 0 2 NOTE_INSN_DELETED)
(note 2 1 3 2 [bb 2] NOTE_INSN_BASIC_BLOCK)
(insn 3 2 4 2 (set (reg:SI 90) (const_int 7)) -1 (nil))
(insn 4 3 5 2 (set (reg:SI 90) (reg:SI 91)) -1 (nil))
(code_label 5 4 6 3 2 (nil) [1 uses])
(note 6 5 7 3 [bb 3] NOTE_INSN_BASIC_BLOCK)
(insn 7 6 8 3 (set (reg:SI 90) (plus:SI (reg:SI 90) (const_int -1))) -1 (nil))
(insn 8 7 9 3 (set (strict_low_part (subreg:QI (reg:SI 90) 0)) (const_int 0)) -1 (nil))
(jump_insn 9 8 0 3 (set (pc) (if_then_else (ne (reg:SI 90) (const_int 0)) (label_ref 5) (pc))) -1 (nil) -> 5)
";
    let (body, _directory) = open_body("254r.vregs", code);
    let (def_use, find_item) = (body.register_def_use(), |uid| body.find_insn(uid).unwrap());
    assert_eq!(def_use.find_reaching_definitions(find_item(7), 90).item_ids, [4, 7, 8].map(find_item));
    assert!(def_use.find_reaching_definitions(find_item(4), 91).includes_entry);
    assert!(def_use.find_reached_uses(find_item(3), 90).is_empty());
    assert_eq!(def_use.find_reached_uses(find_item(7), 90), [7, 9].map(find_item));
}
