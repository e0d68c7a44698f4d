//! Expands GIMPLE to RTL: a pseudo for each SSA name and an insn sequence for each statement.

mod arithmetic;
mod bit_field;
mod call;
mod convert;
mod divide;
mod double_word;
mod emit;
mod memory;
mod multiply;
mod operation;
mod reciprocal;
mod state;
mod statement;
mod terminator;
mod word;

use rustc_hash::FxHashMap;

use super::ark32::{self, FIRST_PSEUDO};
use super::chain::{ChainEntryKind, InsnChain};
use super::context::{PassContext, put};
use super::gimple::GimpleBody;
use super::gimple::print::to_block_number;
use super::machine::{MachineDescription, RtlStage};
use crate::c::CompileError;
use crate::syntax::rtl::{Code, Expr, Flags, Mode};
use emit::Emitter;
use state::Expander;

/// Limits the frame to a quarter of the address space.
const MAX_FRAME_BYTES: u64 = 1 << 30;

pub fn expand<'m>(
    context: PassContext,
    body: &GimpleBody,
    machine: &'m MachineDescription,
    label_base: u32,
    log: &mut String,
) -> Result<InsnChain<'m>, CompileError> {
    let mut chain = InsnChain {
        machine,
        stage: RtlStage::Expand,
        entries: Vec::new(),
        last_uid: 0,
        label_base,
        register_count: FIRST_PSEUDO,
        outgoing_bytes: 0,
        variable_bytes: 0,
    };
    chain.push(ChainEntryKind::Note("DELETED"));
    let mut expander = Expander {
        context,
        body,
        emitter: Emitter::new(chain, context.function.body.open),
        pseudos: vec![None; body.names.len()],
        addresses: FxHashMap::default(),
        result_address: None,
        unnamed_arguments_offset: 0,
        labels: Vec::new(),
        result: None,
        log: Vec::new(),
    };
    expander.expand_function();

    let Expander { emitter: Emitter { mut chain, first_error, .. }, log: entries, .. } = expander;
    if chain.variable_bytes > MAX_FRAME_BYTES {
        return context.function.body.open.reject_unsupported("more than 1 GB of local variables");
    }
    first_error.map_or(Ok(()), Err)?;
    for (heading, insns) in entries {
        put!(log, ";; {heading}\n\n");
        match insns {
            Some(range) if range.is_empty() => log.push_str("(nil)\n\n"),
            _ => chain.print_range(context, insns.unwrap_or_default(), log),
        }
    }
    log.push_str("\n;;\n;; Full RTL generated for this function:\n;;\n");
    let uses = chain.count_label_uses();
    chain.entries.retain(|entry| !matches!(entry.kind, ChainEntryKind::Label) || uses.contains_key(&entry.uid));
    Ok(chain)
}

impl Expander<'_, '_> {
    fn expand_function(&mut self) {
        let function = self.context.function;
        self.emitter.open_block();
        self.receive_parameters();
        self.emitter.chain.push(ChainEntryKind::Note("FUNCTION_BEG"));
        self.labels = (0..=self.body.blocks.len()).map(|_| self.emitter.create_label()).collect();
        self.expand_blocks();
        self.emitter.position = function.close;
        if let Some(result) = self.result.take() {
            let register = Expr { flags: Flags::from_letters("i"), ..ark32::gen_register(0, result.mode.clone()) };
            self.emitter.emit_move(&register, &result);
            self.emitter.emit(Expr::new(Code::Use, Mode::Void, [register]));
        }
    }

    fn expand_blocks(&mut self) {
        let (body, printer) = (self.body, self.get_printer());
        let is_jump_target = terminator::find_jump_targets(body);
        for (id, block) in body.blocks.iter().enumerate() {
            self.log.push((format!("Generating RTL for gimple basic block {}", to_block_number(id)), None));
            if is_jump_target[id] {
                self.emitter.emit_label(self.labels[id]);
            }
            for statement in &block.statements {
                self.expand_with_log(printer.format_statement(statement), statement.position, |expander| {
                    expander.expand_statement(statement)
                });
            }
            self.expand_terminator(id);
        }
        if is_jump_target[body.blocks.len()] {
            self.emitter.emit_label(self.labels[body.blocks.len()]);
        }
    }
}
