//! The function under analysis, and the queries about it that several detectors share.

use std::cell::OnceCell;

use super::facts::ResponsiblePass;
use super::finding::Site;
use super::pass_role::PassRole;
use crate::correlate::Links;
use crate::database::{Function, ItemRef, PassId};
use crate::ir::Body;
use crate::syntax::tree::Node;
use crate::syntax::{ItemKind, Level, Syntax};
use crate::text::{Location, Span};

pub struct DetectorContext<'a> {
    pub function: &'a Function,
    pub links: &'a Links,
    /// Indexed by pass.
    bodies: Box<[OnceCell<Option<Box<Body>>>]>,
    /// Indexed by level.
    passes: [OnceCell<Vec<PassId>>; 4],
}

/// The assembly that one insn emits.
#[derive(Default)]
pub(super) struct EmittedAssembly {
    pub instructions: Vec<ItemRef>,
    /// A runtime routine that the instructions call although the RTL has no call.
    pub libcall: Option<String>,
}

impl<'a> DetectorContext<'a> {
    pub fn new(function: &'a Function, links: &'a Links) -> DetectorContext<'a> {
        let bodies = function.unit().pass_ids().map(|_| OnceCell::new()).collect();
        DetectorContext { function, links, bodies, passes: Default::default() }
    }

    /// The passes of `level` that dumped the function, in pipeline order.
    pub(super) fn list_passes(&self, level: Level) -> &[PassId] {
        let list = || self.function.unit().iter_pipeline_at(level).filter(|&pass| self.function.is_in(pass)).collect();
        self.passes[level as usize].get_or_init(list)
    }

    pub(super) fn has_role(&self, pass: PassId, role: PassRole) -> bool {
        role.is_role_of(self.get_pass_name(pass))
    }

    /// The body lives as long as the context, so a detector that visits every pass calls [`Body::get`] instead.
    pub(super) fn get_body(&self, pass: PassId) -> Option<&Body> {
        self.bodies.get(pass.0)?.get_or_init(|| Body::get(self.function, pass).map(Box::new)).as_deref()
    }

    pub(super) fn get_pass_name(&self, pass: PassId) -> &str {
        &self.function.unit().pass(pass).name
    }

    pub(super) fn get_responsible_pass(&self, id: PassId) -> ResponsiblePass {
        ResponsiblePass::Pass { id, name: self.get_pass_name(id).into() }
    }

    /// Whether the source text at the caret of `item` starts with `token`.
    pub(super) fn has_source_token(&self, item: ItemRef, token: &str) -> bool {
        let compare = || {
            let (location, _) = self.links.find_origin(item)?;
            let source = self.function.unit().find_source(&location.file)?;
            let offset = source.find_offset(location.line, location.column?)?;
            Some(source.text()[offset..].starts_with(token))
        };
        compare() == Some(true)
    }

    /// Whether a counterpart of `item` in the tree dump of `pass` has a node that satisfies `predicate`.
    pub(super) fn has_counterpart(&self, item: ItemRef, pass: PassId, predicate: impl Fn(&Node) -> bool) -> bool {
        self.find_counterpart(item, pass, predicate).is_some()
    }

    pub(super) fn find_counterpart(
        &self,
        item: ItemRef,
        pass: PassId,
        predicate: impl Fn(&Node) -> bool,
    ) -> Option<ItemRef> {
        let dump = self.function.get_dump(pass)?;
        let mut counterparts = self.links.find_counterparts(item, None, pass).into_iter().map(|link| link.item);
        counterparts.find(|item| dump.get_statement(item.item_id).is_some_and(|it| it.iter_nodes().any(&predicate)))
    }

    /// Whether `location` is known to be outside the function's source definition. That holds for inlined code, and
    /// for all the code of a function that identical code folding merged with another.
    pub(super) fn is_outside_function(&self, location: &Location) -> bool {
        self.links.get_definition().is_some_and(|definition| {
            definition.file != location.file
                || definition.find_statements_at(&Location { column: None, ..location.clone() }).is_empty()
        })
    }

    /// The location of `statement`, which is not inlined code. `insn_location` is that of its insns, if known.
    pub(super) fn find_own_location(&self, statement: ItemRef, insn_location: Option<&Location>) -> Option<Location> {
        let is_inside = |location: &Location| !self.is_outside_function(location);
        let recorded = self.get_body(statement.pass).and_then(|body| body.get_location(statement.item_id));
        recorded
            .or_else(|| insn_location.cloned().filter(is_inside))
            .or_else(|| self.links.find_origin(statement).map(|(location, _)| location).filter(is_inside))
    }

    /// The sites of a GIMPLE token: its counterpart in GENERIC, if any, then the token itself.
    pub(super) fn find_tree_sites(&self, item: ItemRef, token: Span) -> Vec<Site> {
        let generic = self.links.get_boundary_passes().generic.and_then(|pass| self.get_body(pass));
        let link =
            generic.and_then(|body| self.links.find_counterparts(item, Some(token), body.pass()).into_iter().next());
        let generic_site = link.map(|link| Site { item: link.item, span: link.span, role: None });
        generic_site.into_iter().chain([Site { item, span: Some(token), role: None }]).collect()
    }

    /// Empty unless the assembly has the insn UIDs that `-dp` prints.
    pub(super) fn find_emitted_assembly(&self, insn: ItemRef) -> EmittedAssembly {
        let assembly = self.function.unit().iter_pipeline_at(Level::Asm).next();
        let Some((pass, dump)) = assembly.and_then(|pass| Some((pass, self.get_body(pass)?.dump()))) else {
            return EmittedAssembly::default();
        };
        let is_annotated_instruction = |item: &ItemRef| {
            let item = &dump.items[item.item_id];
            item.kind == ItemKind::Code && item.uid.is_some()
        };
        let counterparts = self.links.find_counterparts(insn, None, pass).into_iter().map(|link| link.item);
        let instructions: Vec<ItemRef> = counterparts.filter(is_annotated_instruction).collect();
        let mut operands = instructions.iter().filter_map(|item| match dump.get_syntax(item.item_id) {
            Syntax::Asm(line) => Some(line.get_operands(dump.get_text(item.item_id))),
            _ => None,
        });
        let libcall =
            operands.find(|operands| operands.starts_with("__") && !operands.contains([',', ' '])).map(Into::into);
        EmittedAssembly { instructions, libcall }
    }
}
