//! The final pass: writes the assembly of functions, with `-dp` annotations.

use super::chain::{ChainEntryKind, ChainInsn, InsnChain};
use super::context::{PassContext, put};
use crate::c::CompileError;
use crate::syntax::rtl::Uid;

pub fn write_function(context: PassContext, chain: &InsnChain, out: &mut String) -> Result<(), CompileError> {
    let name = context.name();
    write_symbol_header(name, context.function.is_public, "function", 4, out);
    for entry in &chain.entries {
        match &entry.kind {
            ChainEntryKind::Label => put!(out, ".L{}:\n", chain.label_base + entry.uid),
            ChainEntryKind::Insn(insn) => write_instruction(chain, entry.uid, insn, out)?,
            ChainEntryKind::Barrier | ChainEntryKind::Block(_) | ChainEntryKind::Note(_) => {}
        }
    }
    put!(out, "\t.size\t{name}, .-{name}\n");
    Ok(())
}

/// `alignment` is in bytes.
pub fn write_symbol_header(name: &str, is_public: bool, kind: &str, alignment: u32, out: &mut String) {
    put!(out, "\t.align\t{}\n", alignment.ilog2());
    if is_public {
        put!(out, "\t.globl\t{name}\n");
    }
    put!(out, "\t.type\t{name}, @{kind}\n{name}:\n");
}

/// Only the first instruction of an output template is annotated.
fn write_instruction(chain: &InsnChain, uid: Uid, insn: &ChainInsn, out: &mut String) -> Result<(), CompileError> {
    let Some(template) = insn.template else { return Ok(()) };
    let Some(text) = template.assemble(&insn.pattern, chain.label_base) else {
        let (name, file, line) = (&template.name, &chain.machine.file_name, template.line);
        return insn
            .position
            .reject(format!("`{name}` at {file}:{line} must be split, and no `define_split` matches it"));
    };
    let length = 4 * text.lines().count();
    for (index, line) in text.lines().enumerate() {
        put!(out, "\t{}", line.trim());
        if index == 0 {
            put!(out, "\t# {uid}\t[c={length} l={length}]  {}", template.name);
        }
        out.push('\n');
    }
    Ok(())
}
