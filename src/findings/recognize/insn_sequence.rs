//! The insns of the first RTL in order, and the slices that may be one operation.
//!
//! GCC expands one operation at a time, so its insns are adjacent and have one location. A *run* is a maximal range
//! of insns with the same location. A query stays within one run unless it says otherwise.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::arith::IntType;
use crate::database::{ItemRef, PassId};
use crate::findings::verify::{InsnSlice, SliceEvaluator};
use crate::ir::{AccessKind, Body, Slicer, StorageSet};
use crate::syntax::rtl::{Code, Expr, Insn, InsnKind};
use crate::syntax::{FunctionDump, ItemKind};
use crate::target::WordLayout;
use crate::text::Location;

/// No operation expands to more insns. A longer slice spans several statements.
const MAX_OPERATION_INSNS: usize = 400;
/// No constant or symbol address takes more insns to load.
const MAX_CONSTANT_INSNS: usize = 16;

pub struct InsnSequence<'a> {
    pub dump: &'a FunctionDump,
    pub pass: PassId,
    pub layout: WordLayout,
    /// The executable insns and the labels. An *index* is a position in this list.
    pub insns: Vec<&'a Insn>,
    item_ids: Vec<usize>,
    runs: Vec<Range<usize>>,
    body: &'a Body,
    slicer: OnceCell<Slicer<'a>>,
    runs_by_location: OnceCell<HashMap<Option<&'a Location>, Vec<Range<usize>>>>,
    variable_bits: OnceCell<FxHashMap<&'a str, u32>>,
}

impl<'a> InsnSequence<'a> {
    pub fn new(body: &'a Body, layout: WordLayout) -> InsnSequence<'a> {
        let (dump, pass) = (&**body.dump(), body.pass());
        let (mut insns, mut item_ids, mut runs) = (Vec::new(), Vec::new(), Vec::<Range<usize>>::new());
        let mut location = None;
        for item_id in
            (0..dump.items.len()).filter(|&id| matches!(dump.items[id].kind, ItemKind::Code | ItemKind::Label))
        {
            let insn = dump.get_insn(item_id).filter(|it| it.kind.is_executable() || it.kind == InsnKind::CodeLabel);
            let Some(insn) = insn else { continue };
            let continues_run =
                insn.kind == InsnKind::CodeLabel || location.replace(&insn.location) == Some(&insn.location);
            match runs.last_mut().filter(|_| continues_run) {
                Some(run) => run.end += 1,
                None => runs.push(insns.len()..insns.len() + 1),
            }
            insns.push(insn);
            item_ids.push(item_id);
        }
        let (slicer, runs_by_location, variable_bits) = Default::default();
        InsnSequence { dump, pass, layout, insns, item_ids, runs, body, slicer, runs_by_location, variable_bits }
    }

    pub fn get_item(&self, index: usize) -> ItemRef {
        ItemRef { pass: self.pass, item_id: self.item_ids[index] }
    }

    pub fn find_index(&self, item_id: usize) -> Option<usize> {
        self.item_ids.binary_search(&item_id).ok()
    }

    pub fn get_run(&self, index: usize) -> Range<usize> {
        self.runs[self.runs.partition_point(|run| run.end <= index)].clone()
    }

    pub fn get_location(&self, index: usize) -> Option<&'a Location> {
        self.insns[self.get_run(index).start].location.as_ref()
    }

    pub fn list_insns_at(&self, location: &Location) -> Vec<usize> {
        let group_runs = || self.runs.iter().cloned().into_group_map_by(|run| self.get_location(run.start));
        let runs_by_location: &HashMap<_, _> = self.runs_by_location.get_or_init(group_runs);
        runs_by_location.get(&Some(location)).into_iter().flatten().cloned().flatten().collect()
    }

    fn get_slicer(&self) -> &Slicer<'a> {
        self.slicer.get_or_init(|| Slicer::new(self.body, self.layout))
    }

    /// The item IDs of the run before `index`.
    fn get_earlier_items(&self, index: usize) -> Range<usize> {
        self.item_ids[self.get_run(index).start]..self.item_ids[index]
    }

    /// The item IDs of the run after `index`.
    fn get_later_items(&self, index: usize) -> Range<usize> {
        self.item_ids[index] + 1..self.item_ids[self.get_run(index).end - 1] + 1
    }

    fn to_indices(&self, item_ids: impl IntoIterator<Item = usize>) -> impl Iterator<Item = usize> {
        item_ids.into_iter().filter_map(|item_id| self.find_index(item_id))
    }

    pub fn build_slice(&self, members: impl IntoIterator<Item = usize>, inputs: Vec<Expr>, output: &Expr) -> InsnSlice {
        let item_ids = members.into_iter().map(|index| self.item_ids[index]).collect();
        InsnSlice {
            pass: self.pass,
            layout: self.layout,
            item_ids,
            inputs,
            output: output.clone(),
            exits: None,
            word_pseudos: Vec::new(),
        }
    }

    /// Yields the index, destination and source of each `set` before `index` that may write `lvalue`, last first.
    pub fn iter_earlier_sets(&self, lvalue: &Expr, index: usize) -> impl Iterator<Item = (usize, &'a Expr, &'a Expr)> {
        let writers = self.to_indices(self.get_slicer().iter_writers_backward(lvalue, self.get_earlier_items(index)));
        writers.flat_map(|writer| self.insns[writer].iter_sets().map(move |set| (writer, set.0, set.1)))
    }

    /// The last insn before `index` that may write `lvalue`, in any run.
    pub fn find_last_writer(&self, lvalue: &Expr, index: usize) -> Option<usize> {
        self.to_indices(self.get_slicer().iter_writers_backward(lvalue, 0..self.item_ids[index])).next()
    }

    /// The first insn after `index` that reads `register`, in any run.
    pub fn find_next_reader(&self, register: &Expr, index: usize) -> Option<usize> {
        let later = self.item_ids[index] + 1..self.dump.items.len();
        self.to_indices(self.get_slicer().iter_accessors(register, later, |kind| kind == AccessKind::Use)).next()
    }

    pub fn find_jump_label(&self, jump: usize) -> Option<usize> {
        self.find_index(self.body.jumps().find_code_label(self.insns[jump].find_jump_target()?)?)
    }

    pub fn iter_later_writers(&self, register: &Expr, index: usize) -> impl Iterator<Item = usize> {
        let is_write = |kind| kind != AccessKind::Use;
        self.to_indices(self.get_slicer().iter_accessors(register, self.get_later_items(index), is_write))
    }

    pub fn iter_later_readers(&self, register: &Expr, index: usize) -> impl Iterator<Item = usize> {
        let is_read = |kind| kind == AccessKind::Use;
        self.to_indices(self.get_slicer().iter_accessors(register, self.get_later_items(index), is_read))
    }

    pub fn writes_subreg_of(&self, index: usize, value: &Expr) -> bool {
        self.insns[index].iter_writes().any(|lvalue| lvalue.code == Code::Subreg && lvalue.shares_storage(value))
    }

    /// The earliest of the insns that write the parts of the value that `lvalue` has before `index`.
    pub fn find_first_partial_write(&self, lvalue: &Expr, index: usize) -> Option<usize> {
        let mut written = StorageSet::new(self.layout);
        self.iter_earlier_sets(lvalue, index).map(|(writer, ..)| writer).find(|&writer| {
            self.insns[writer].iter_writes().for_each(|part| written.insert(part));
            written.covers(lvalue)
        })
    }

    /// The last of the labels directly after `index` that an earlier insn of the run jumps to.
    pub fn find_join(&self, index: usize) -> Option<usize> {
        self.find_join_from(self.get_run(index).start, index)
    }

    fn find_join_from(&self, start: usize, index: usize) -> Option<usize> {
        let labels = (index + 1..self.insns.len()).take_while(|&next| self.insns[next].kind == InsnKind::CodeLabel);
        let targets = self.item_ids[index]..self.item_ids[labels.last()?] + 1;
        let jumps = self.get_slicer().iter_forward_jumps(self.item_ids[start]..self.item_ids[index], targets);
        self.find_index(jumps.last()?.to)
    }

    /// Returns the insns up to `end` on which `output` depends. `is_input` receives an lvalue and its reader's index.
    pub fn compute_backward_slice(
        &self,
        end: usize,
        output: &Expr,
        mut is_input: impl FnMut(&Expr, usize) -> bool,
    ) -> Option<Vec<usize>> {
        let mut compute_slice = |end: usize| {
            let items = self.get_earlier_items(end).start..self.item_ids[end] + 1;
            let is_input = |lvalue: &Expr, item_id| self.find_index(item_id).is_some_and(|it| is_input(lvalue, it));
            let item_ids = self.get_slicer().compute_backward_slice(items, output, MAX_OPERATION_INSNS, is_input)?;
            Some(self.to_indices(item_ids).collect::<Vec<_>>())
        };
        let members = compute_slice(end)?;
        // A jump may skip the last insns.
        self.find_join_from(*members.first()?, end).map_or(Some(members), compute_slice)
    }

    pub fn list_live_in(&self, members: &[usize]) -> Vec<&'a Expr> {
        self.get_slicer().list_live_in(members.iter().map(|&index| self.item_ids[index]))
    }

    /// Yields the consecutive insns from `start` that read only `input`, constants and each other's results.
    pub fn iter_forward_slice<'s>(&'s self, start: usize, input: &'s Expr) -> impl Iterator<Item = usize> {
        let item_ids = self.item_ids[start..self.get_run(start).end].iter().copied().take(MAX_OPERATION_INSNS);
        self.get_slicer().iter_forward_slice(item_ids, input).zip(start..).map(|(_, index)| index)
    }

    /// The value of an operand of the insn at `index`, if the run computes it from constants alone.
    pub fn evaluate_constant(&self, operand: &Expr, index: usize) -> Option<i128> {
        if !operand.is_lvalue() {
            return operand.as_int();
        }
        let (slicer, items, bits) = (self.get_slicer(), self.get_earlier_items(index), operand.mode.int_bits()?);
        let is_variable = |lvalue: &Expr, _| lvalue.strip_subregs().as_reg().is_some_and(|it| it.variable.is_some());
        let item_ids = slicer.compute_backward_slice(items, operand, MAX_CONSTANT_INSNS, is_variable)?;
        if !slicer.list_live_in(item_ids.iter().copied()).is_empty() {
            return None;
        }
        let slice = self.build_slice(self.to_indices(item_ids), Vec::new(), operand);
        Some(
            IntType::signed(bits)
                .extend(SliceEvaluator::new(&slice, self.dump).compute_result(&[]).ok()?.to_defined()?),
        )
    }

    /// The width of the pseudo that holds `variable`.
    pub fn get_variable_bits(&self, variable: &str) -> Option<u32> {
        let describe_pseudo = |lvalue: &'a Expr| {
            let register = lvalue.as_reg().filter(|register| register.name.is_none() && register.offset == 0)?;
            Some((register.variable.as_deref()?, lvalue.mode.int_bits()?))
        };
        let collect = || self.insns.iter().flat_map(|insn| insn.iter_writes()).filter_map(describe_pseudo).collect();
        self.variable_bits.get_or_init(collect).get(variable).copied()
    }

    /// The runtime routine that the insn at `index` calls, directly or through a register.
    pub fn find_libcall(&self, index: usize) -> Option<&'a str> {
        let expressions = self.insns[index].pattern.iter().flat_map(Expr::walk);
        let callees = expressions.filter(|expr| matches!(expr.code, Code::Call | Code::Use));
        // A call from the source names its callee in the attributes of the `mem`. A libcall has no such expression.
        let addresses = callees
            .filter_map(|expr| expr.operands.first())
            .filter(|it| it.code != Code::Mem || it.get_variable().is_none());
        let mut pending: Vec<_> = addresses.map(|address| (address, index)).collect();
        for position in 0..MAX_CONSTANT_INSNS {
            let &(address, reader) = pending.get(position)?;
            if let Some(symbol) = address.walk().find_map(Expr::as_symbol) {
                return symbol.starts_with("__").then_some(symbol);
            }
            for register in address.walk().filter(|expr| expr.code == Code::Reg) {
                let definition = self.iter_earlier_sets(register, reader).find(|set| set.1 == register);
                pending.extend(definition.map(|(writer, _, source)| (source, writer)));
            }
        }
        None
    }
}
