//! Lowers a slice, or its specification, to a function from the slice's inputs to its result.

use itertools::Itertools;

use super::equivalence::{EquivalenceCheck, Specification};
use super::operation::RemainderTest;
use super::slice::{BranchExits, InsnSlice, WordPseudo};
use crate::lir::BinaryOp::{Equal, NotEqual};
use crate::lir::gimple::lower_integer_binary;
use crate::lir::rtl::SequenceLowering;
use crate::lir::{Argument, ArgumentClass, Function, Instruction, Operand, Terminator, ValueFormat};
use crate::syntax::FunctionDump;
use crate::syntax::rtl::{Code, Expr, Insn, Promotion};

/// A value to trace after the insn `item_id`. Without `expr`, it only shows that the insn is executed.
#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub item_id: usize,
    pub expr: Option<&'a Expr>,
}

/// `probes` are sorted by item. Each becomes an [`Instruction::Trace`] whose item ID is its index.
pub fn lower_slice(slice: &InsnSlice, dump: &FunctionDump, probes: &[Probe]) -> Function {
    let mut lowering = start_lowering(slice);
    // An insn may overwrite the register that addresses the output.
    let output_address = slice.output.operands.first().filter(|_| slice.output.code == Code::Mem);
    let output_address = output_address.map(|address| lowering.lower_expr(address, slice.layout.pointer_bits));
    for WordPseudo { pseudo, word } in &slice.word_pseudos {
        copy_word(&mut lowering, slice, pseudo, word);
    }
    let mut probes = probes.iter().enumerate().peekable();
    for &item_id in &slice.item_ids {
        let Some(insn) = dump.get_insn(item_id) else {
            lowering.builder().unsupported("an unreadable insn");
            continue;
        };
        if let Some((index, _)) = probes.next_if(|(_, probe)| probe.item_id == item_id && probe.expr.is_none()) {
            let marker = lowering.builder().constant(0, 1);
            emit_trace(&mut lowering, index, marker);
        }
        match find_pool_constant(insn) {
            Some((destination, constant)) => {
                let constant = lowering.builder().constant(constant as u128, slice.get_width(destination));
                lowering.write(destination, constant);
            }
            None => lowering.lower_insn(item_id, insn),
        }
        while let Some((index, &Probe { expr: Some(expr), .. })) = probes.next_if(|(_, it)| it.item_id == item_id) {
            let value = lowering.lower_expr(expr, slice.get_width(expr));
            emit_trace(&mut lowering, index, value);
        }
    }
    if let Some(exits) = &slice.exits {
        return finish_with_exits(lowering, exits, dump);
    }
    for WordPseudo { pseudo, word } in &slice.word_pseudos {
        copy_word(&mut lowering, slice, word, pseudo);
    }
    let result = match output_address {
        Some(address) => lowering.builder().load(address.into(), slice.get_width(&slice.output)),
        None => lowering.lower_expr(&slice.output, slice.get_width(&slice.output)),
    };
    emit_return(&mut lowering, result);
    lowering.finish()
}

fn copy_word(lowering: &mut SequenceLowering, slice: &InsnSlice, destination: &Expr, source: &Expr) {
    let value = lowering.lower_expr(source, slice.layout.word_bits);
    lowering.write(destination, value);
}

/// Returns the value of the condition from each exit.
fn finish_with_exits(mut lowering: SequenceLowering, exits: &BranchExits, dump: &FunctionDump) -> Function {
    let labeled = exits.labels.iter().map(|&(item_id, result)| (Some(item_id), result));
    for (label_id, result) in [(None, exits.fallthrough)].into_iter().chain(labeled) {
        if let Some((item_id, label)) = label_id.and_then(|item_id| Some((item_id, dump.get_insn(item_id)?))) {
            lowering.lower_insn(item_id, label);
        }
        let result = lowering.builder().constant(result.into(), 1);
        emit_return(&mut lowering, result);
    }
    lowering.finish()
}

pub fn lower_specification(check: &EquivalenceCheck) -> Function {
    let mut lowering = start_lowering(&check.slice);
    let result = match &check.specification {
        Specification::Expression(expr) => lowering.lower_expr(expr, check.slice.get_width(expr)),
        Specification::Operation(operation) => {
            // Two inputs may be the same lvalue, so their values are read back.
            let (mut inputs, bits) = (check.slice.inputs.iter(), operation.ty.bits);
            let [left, right] = operation.constants.map(|constant| match constant {
                Some(constant) => lowering.builder().constant(constant, bits),
                None if let Some(input) = inputs.next() => {
                    let value = lowering.lower_expr(input, check.slice.get_width(input));
                    lowering.builder().resize(value, bits, false)
                }
                None => lowering.builder().unknown(bits, "an operand that was not identified"),
            });
            let builder = lowering.builder();
            let mut result = lower_integer_binary(builder, operation.op, operation.ty, left, right);
            if let Some(RemainderTest { remainder, is_equality }) = operation.test {
                result = builder.binary_with_constant(if is_equality { Equal } else { NotEqual }, result, remainder);
            }
            builder.resize(result, check.result_type().bits, false)
        }
    };
    emit_return(&mut lowering, result);
    lowering.finish()
}

/// Adds a parameter for each input, and writes it there.
fn start_lowering(slice: &InsnSlice) -> SequenceLowering {
    let mut lowering = SequenceLowering::new(slice.layout);
    let parameters = slice.iter_input_widths().map(|width| lowering.builder().add_variable(width)).collect_vec();
    parameters.iter().for_each(|&parameter| lowering.builder().add_parameter(to_argument(parameter)));
    // A register input may be part of the address of a memory input, so memory is written last.
    let is_memory = |(lvalue, _): &(&Expr, Operand)| lvalue.strip_subregs().code == Code::Mem;
    for (lvalue, parameter) in slice.inputs.iter().zip(parameters).sorted_by_key(is_memory) {
        match lvalue.get_promotion() {
            Some(promotion) => {
                let (register, is_signed) =
                    (lvalue.strip_subregs(), matches!(promotion, Promotion::Signed | Promotion::Pointer));
                let promoted = lowering.builder().resize(parameter, slice.get_width(register), is_signed);
                lowering.write(register, promoted);
            }
            None => lowering.write(lvalue, parameter),
        }
    }
    lowering
}

fn emit_return(lowering: &mut SequenceLowering, result: Operand) {
    lowering.builder().terminate(Terminator::Return(Some(to_argument(result))));
    // `finish` ends the current block with a return of nothing.
    let unreachable = lowering.builder().add_block();
    lowering.builder().switch_to_block(unreachable);
}

fn emit_trace(lowering: &mut SequenceLowering, probe_index: usize, value: Operand) {
    lowering.builder().set_item(probe_index);
    lowering.builder().emit(Instruction::Trace { name: Default::default(), value, format: ValueFormat::Hexadecimal });
}

fn to_argument(operand: Operand) -> Argument {
    Argument { operand, class: ArgumentClass::Integer { is_signed: false } }
}

/// The constant that an insn loads from read-only memory.
///
/// This is the only use of a `REG_EQUAL` note as a fact: the dump has the constant nowhere else.
fn find_pool_constant(insn: &Insn) -> Option<(&Expr, i128)> {
    let (destination, source) = insn.iter_sets().next()?;
    let constant = insn.get_equal_note()?.as_int()?;
    source.is_read_only().then_some((destination, constant))
}
