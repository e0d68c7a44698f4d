//! Sparse conditional constant propagation (Wegman and Zadeck). Like GCC's pass, it also propagates copies.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::context::{PassContext, put};
use super::gimple::print::GimplePrinter;
use super::gimple::{
    GimpleBlock, GimpleBlockId, GimpleBody, GimpleOperand, GimpleStatement, GimpleStatementKind, NameId, PhiNode,
    Rvalue, Terminator, cfg,
};
use crate::c::{ConstantFolder, Literal};

pub fn propagate_constants(
    context: PassContext,
    body: &mut GimpleBody,
    constant_folder: &mut ConstantFolder,
    log: &mut String,
) {
    let uses = collect_uses(body);
    let propagator = Propagator::run(body, &uses);
    let substitution = Substitution {
        replacements: propagator.compute_replacements(),
        printer: GimplePrinter { context, names: &body.names },
    };
    let is_reachable = propagator.is_reachable;
    log.push_str("Substituting values and folding statements\n\n");
    for (block, _) in body.blocks.iter_mut().zip(is_reachable).filter(|(_, is_reachable)| *is_reachable) {
        block.phis.retain_mut(|phi| substitution.substitute_phi(phi, log));
        block.statements.retain_mut(|statement| substitution.substitute_statement(statement, constant_folder, log));
        substitution.substitute_terminator(block, log);
    }
    log.push('\n');
    cfg::cleanup_cfg(body);
}

/// The lattice value of an SSA name, in descending order.
#[derive(Clone, Copy, PartialEq)]
enum LatticeValue {
    /// The definition has not been visited.
    Undefined,
    Constant(Literal),
    Varying,
}

/// A PHI, statement or terminator, identified by its block and index.
#[derive(Clone, Copy)]
enum UseSite {
    Phi(GimpleBlockId, usize),
    Statement(GimpleBlockId, usize),
    Exit(GimpleBlockId),
}

fn collect_uses(body: &mut GimpleBody) -> Vec<Vec<UseSite>> {
    let mut uses = vec![Vec::new(); body.names.len()];
    let mut record_use =
        |operand: GimpleOperand, site| operand.as_name().into_iter().for_each(|name| uses[name.0].push(site));
    for (id, block) in body.blocks.iter_mut().enumerate() {
        for (index, phi) in block.phis.iter().enumerate() {
            phi.arguments.iter().for_each(|&(_, value)| record_use(value, UseSite::Phi(id, index)));
        }
        for (index, statement) in block.statements.iter_mut().enumerate() {
            statement.operands_mut().for_each(|operand| record_use(*operand, UseSite::Statement(id, index)));
        }
        block.terminator.operands_mut().iter().for_each(|&operand| record_use(operand, UseSite::Exit(id)));
    }
    uses
}

/// Propagates lattice values along executable edges to a fixed point.
struct Propagator<'a> {
    body: &'a GimpleBody,
    uses: &'a [Vec<UseSite>],
    values: Vec<LatticeValue>,
    is_reachable: Vec<bool>,
    executable_edges: FxHashSet<(GimpleBlockId, GimpleBlockId)>,
    worklist: Vec<UseSite>,
}

impl<'a> Propagator<'a> {
    fn run(body: &'a GimpleBody, uses: &'a [Vec<UseSite>]) -> Propagator<'a> {
        let values =
            body.names.iter().map(|name| if name.is_default { LatticeValue::Varying } else { LatticeValue::Undefined });
        let (values, is_reachable) = (values.collect(), vec![false; body.blocks.len()]);
        let mut propagator = Propagator {
            body,
            uses,
            values,
            is_reachable,
            executable_edges: FxHashSet::default(),
            worklist: Vec::new(),
        };
        propagator.mark_reachable(0);
        while let Some(site) = propagator.worklist.pop() {
            match site {
                UseSite::Phi(block, _) | UseSite::Statement(block, _) | UseSite::Exit(block)
                    if !propagator.is_reachable[block] => {}
                UseSite::Phi(block, index) => propagator.visit_phi(block, &body.blocks[block].phis[index]),
                UseSite::Statement(block, index) => propagator.visit_statement(&body.blocks[block].statements[index]),
                UseSite::Exit(block) => propagator.visit_terminator(block),
            }
        }
        propagator
    }

    /// The worklist is a stack, so the block's statements are pushed in reverse.
    fn mark_reachable(&mut self, id: GimpleBlockId) {
        let block = &self.body.blocks[id];
        if !std::mem::replace(&mut self.is_reachable[id], true) {
            self.worklist.push(UseSite::Exit(id));
            self.worklist.extend((0..block.statements.len()).rev().map(|index| UseSite::Statement(id, index)));
        }
        self.worklist.extend((0..block.phis.len()).map(|index| UseSite::Phi(id, index)));
    }

    fn get_value(&self, operand: GimpleOperand) -> LatticeValue {
        match operand {
            GimpleOperand::Literal(literal) => LatticeValue::Constant(literal),
            GimpleOperand::Name(name) => self.values[name.0],
        }
    }

    fn get_constant(&self, operand: GimpleOperand) -> Option<Literal> {
        if let LatticeValue::Constant(literal) = self.get_value(operand) { Some(literal) } else { None }
    }

    fn lower_value(&mut self, name: NameId, value: Option<Literal>) {
        // A constant pointer is not propagated, because the dump needs the name for its pointee type.
        let new = match (self.values[name.0], value.filter(|_| !self.body[name].ty.is_pointer())) {
            (LatticeValue::Undefined, Some(literal)) => LatticeValue::Constant(literal),
            (LatticeValue::Constant(old), Some(literal)) if old == literal => LatticeValue::Constant(literal),
            _ => LatticeValue::Varying,
        };
        if std::mem::replace(&mut self.values[name.0], new) != new {
            self.worklist.extend(&self.uses[name.0]);
        }
    }

    fn iter_executable_arguments(&self, block: GimpleBlockId, phi: &PhiNode) -> impl Iterator<Item = GimpleOperand> {
        phi.arguments
            .iter()
            .filter(move |(from, _)| self.executable_edges.contains(&(*from, block)))
            .map(|&(_, value)| value)
    }

    fn visit_phi(&mut self, block: GimpleBlockId, phi: &PhiNode) {
        if self.values[phi.result.0] != LatticeValue::Varying {
            let defined = self
                .iter_executable_arguments(block, phi)
                .filter(|&value| self.get_value(value) != LatticeValue::Undefined);
            let values: Vec<_> = defined.map(|value| self.get_constant(value)).dedup().take(2).collect();
            values.into_iter().for_each(|value| self.lower_value(phi.result, value));
        }
    }

    fn has_undefined_operand(&self, operands: &[GimpleOperand]) -> bool {
        operands.iter().any(|&operand| self.get_value(operand) == LatticeValue::Undefined)
    }

    fn visit_statement(&mut self, statement: &GimpleStatement) {
        if let GimpleStatementKind::Assign(Some(target), value) = &statement.kind
            && !self.has_undefined_operand(value.direct_operands())
        {
            // Lattice values are provisional, so warnings are discarded.
            let folded = value.fold(
                |operand| self.get_constant(operand),
                &self.body[*target].ty,
                statement.position,
                &mut ConstantFolder::default(),
            );
            self.lower_value(*target, folded);
        }
    }

    fn visit_terminator(&mut self, block: GimpleBlockId) {
        let terminator = &self.body.blocks[block].terminator;
        let taken = terminator.find_taken_target(|operand| self.get_constant(operand));
        let is_undefined = match terminator {
            Terminator::If(_, operands, _) => self.has_undefined_operand(operands),
            Terminator::Switch(index, ..) => self.has_undefined_operand(&[*index]),
            _ => false,
        };
        for &target in
            terminator.targets().iter().filter(|&&target| !is_undefined && taken.is_none_or(|taken| taken == target))
        {
            if self.executable_edges.insert((block, target)) {
                self.mark_reachable(target);
            }
        }
    }

    /// Returns, for each name, its constant value or the source of its copy chain.
    fn compute_replacements(&self) -> Vec<Option<GimpleOperand>> {
        let constant = |index| self.get_constant(GimpleOperand::Name(NameId(index))).map(GimpleOperand::Literal);
        let mut replacements: Vec<_> = (0..self.values.len()).map(constant).collect();
        for id in cfg::compute_reverse_postorder(self.body).into_iter().filter(|&id| self.is_reachable[id]) {
            let block = &self.body.blocks[id];
            let phis = block
                .phis
                .iter()
                .filter_map(|phi| Some((phi.result, self.iter_executable_arguments(id, phi).exactly_one().ok()?)));
            let copies = block.statements.iter().filter_map(|statement| match statement.kind {
                GimpleStatementKind::Assign(Some(target), Rvalue::Copy(source)) => Some((target, source)),
                _ => None,
            });
            for (target, source) in phis.chain(copies) {
                if let Some(name) = source.as_name() {
                    replacements[target.0] = replacements[name.0].or(Some(source));
                }
            }
        }
        replacements
    }
}

/// Applies the replacements and logs each change in the format of GCC's `-details`.
struct Substitution<'a> {
    replacements: Vec<Option<GimpleOperand>>,
    printer: GimplePrinter<'a>,
}

impl Substitution<'_> {
    /// Returns whether any operand was replaced.
    fn replace_operands<'o>(&self, operands: impl Iterator<Item = &'o mut GimpleOperand>) -> bool {
        let replace = |operand: &mut GimpleOperand| self.replacements[operand.as_name()?.0].map(|new| *operand = new);
        operands.filter_map(replace).count() > 0
    }

    /// Returns whether `phi` is kept.
    fn substitute_phi(&self, phi: &mut PhiNode, log: &mut String) -> bool {
        if let Some(value) = self.replacements[phi.result.0] {
            put!(log, "Folding PHI node: {}\n", self.printer.format_phi(phi));
            put!(log, "Queued PHI for removal.  Folds to: {}\n", self.printer.format_operand(value));
            return false;
        }
        self.replace_operands(phi.arguments.iter_mut().map(|(_, value)| value));
        true
    }

    /// Returns whether `statement` is kept.
    fn substitute_statement(
        &self,
        statement: &mut GimpleStatement,
        constant_folder: &mut ConstantFolder,
        log: &mut String,
    ) -> bool {
        put!(log, "Folding statement: {}\n", self.printer.format_statement(statement));
        let is_changed = self.replace_operands(statement.operands_mut());
        if let GimpleStatementKind::Assign(Some(target), value) = &mut statement.kind {
            // Fold again with the final operands, to report warnings.
            let folded = value.fold(
                GimpleOperand::as_literal,
                &self.printer.names[target.0].ty,
                statement.position,
                constant_folder,
            );
            if let Some(replacement) = self.replacements[target.0] {
                put!(log, "Queued stmt for removal.  Folds to: {}\n", self.printer.format_operand(replacement));
                return false;
            } else if let Some(pointer) = folded {
                *value = Rvalue::Copy(GimpleOperand::Literal(pointer));
            }
            value.canonicalize_operands();
        }
        match is_changed {
            true => put!(log, "Folded into: {}\n\n", self.printer.format_statement(statement)),
            false => log.push_str("Not folded\n"),
        }
        true
    }

    fn substitute_terminator(&self, block: &mut GimpleBlock, log: &mut String) {
        if block.terminator.operands_mut().is_empty() {
            return;
        }
        put!(log, "Folding statement: {}\n", self.printer.format_block_terminator(&block.terminator));
        let is_changed = self.replace_operands(block.terminator.operands_mut().iter_mut());
        match (&block.terminator, block.terminator.find_taken_target(GimpleOperand::as_literal)) {
            (Terminator::If(.., [then, _]), Some(taken)) => {
                put!(log, "Folded into: if ({} != 0)\n\n", u8::from(taken == *then))
            }
            _ if is_changed => {
                put!(log, "Folded into: {}\n\n", self.printer.format_block_terminator(&block.terminator))
            }
            _ => log.push_str("Not folded\n"),
        }
    }
}
