//! The type of each name and expression in one GIMPLE function.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use compact_str::{CompactString, format_compact};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::inference::{Declarations, InferredTypes, TypeTerm, TypeVariable};
use super::members::{Member, find_common_member, find_exact_member, find_member_base};
use super::standard::get_layout_evidence;
use super::table::{SpellingSite, TypeTable, get_base_type};
use crate::arith::IntType;
use crate::cache::{self, ByteSize};
use crate::database::{Function, PassId};
use crate::ir::evidence::{Evidence, Fact};
use crate::ir::symbols::{Symbol, SymbolTable, Variable};
use crate::syntax::raw::RawGraph;
use crate::syntax::tree::{Declaration, Name, Node, NodeDetail, NodeKind, Statement, StatementKind, TreeCode};
use crate::syntax::{FunctionDump, ItemKind, ItemSubkind, Level};
use crate::types::{Integer, Type, TypeKind};

/// Every query gives `None` where the type is unknown. Inference, which parses the whole function, runs only for a
/// type that nothing states.
pub struct TypeScope<'b> {
    function: &'b Function,
    pass: PassId,
    dump: &'b FunctionDump,
    symbols: &'b SymbolTable,
    table: &'b TypeTable,
    resolved_spellings: RefCell<FxHashMap<CompactString, Fact<Type>>>,
    /// The distinct types of the variables of each name.
    candidates: RefCell<FxHashMap<CompactString, Arc<[Fact<Type>]>>>,
    /// Before SSA form, the dump that first declares the gimplifier's temporaries.
    ssa_dump: OnceCell<Option<(Arc<FunctionDump>, Arc<SymbolTable>)>>,
    inferred_types: OnceCell<Arc<InferredTypes>>,
    /// Whether this scope serves a search of the first GIMPLE, and so must not start another.
    is_searched: bool,
}

impl<'b> TypeScope<'b> {
    pub(in crate::ir) fn new(
        function: &'b Function,
        pass: PassId,
        dump: &'b FunctionDump,
        symbols: &'b SymbolTable,
        table: &'b TypeTable,
    ) -> TypeScope<'b> {
        let (resolved_spellings, candidates, ssa_dump, inferred_types, is_searched) = Default::default();
        TypeScope {
            function,
            pass,
            dump,
            symbols,
            table,
            resolved_spellings,
            candidates,
            ssa_dump,
            inferred_types,
            is_searched,
        }
    }

    /// Resolves the spelling of a type in this function.
    pub fn resolve(&self, spelling: &str) -> Option<Fact<Type>> {
        self.complete(self.to_term(self.resolve_stated(spelling, None), None))
    }

    /// The type of a variable or SSA name. Prefer [`Self::find_node_type`] for a parsed name, whose UID may be needed.
    pub fn find_name_type(&self, name: &str) -> Option<Fact<Type>> {
        self.complete(self.to_name_term(name, self.find_declared_type(name)))
    }

    pub fn find_symbol_type(&self, name: &Name) -> Option<Fact<Type>> {
        self.complete(self.find_symbol_term(name))
    }

    /// The type of a name, a cast, an address, a call, or a reference to memory.
    pub fn find_node_type(&self, node: &Node) -> Option<Fact<Type>> {
        self.complete(self.find_node_term(node, &|term| self.complete(term))?)
    }

    pub fn find_result_type(&self) -> Option<Fact<Type>> {
        self.complete(self.find_result_term()?)
    }

    /// The member `name` of a record of type `base`. If that type is inferred, only its `size` in bytes is trusted.
    pub fn find_member(&self, base: Option<&Fact<Type>>, size: Option<u32>, name: &Name) -> Option<Fact<Member>> {
        let (table, types) = (self.table, self.table.get_debug_types());
        let named = base.and_then(|base| find_exact_member(table, &base.value, name.as_str()));
        let common = match base
            .filter(|base| base.evidence == Evidence::Recorded)
            .and_then(|base| base.value.as_record())
        {
            Some(record) if record.id.is_some() => return named.map(Fact::recorded),
            Some(record) => {
                let tag = record.name.split_once(' ').map_or_default(|(_, tag)| tag);
                find_common_member(table, types.get_definitions(tag, true).iter().map(|found| &found.ty), name.as_str())
            }
            None => {
                let records = types.iter_record_types().filter(|record| size.is_none() || record.size() == size);
                find_common_member(table, records, name.as_str())
            }
        };
        common.or_else(|| self.find_member_by_uid(name)).map(Fact::recorded).or(named.map(Fact::inferred))
    }

    /// The first GIMPLE gives every base its type from the source.
    fn find_member_by_uid(&self, name: &Name) -> Option<Member> {
        self.search_first_gimple(name, |scope, statement| {
            let is_reference = |node: &&Node| matches!(&node.kind, NodeKind::Field(field) if field == name);
            statement.iter_nodes().filter(is_reference).find_map(|reference| {
                let base = scope.find_stated_node_type(find_member_base(reference)?)?;
                let member = scope.find_member(Some(&base), None, name)?;
                (member.evidence == Evidence::Recorded).then_some(member.value)
            })
        })
    }

    /// The type of the constant `*label`, which is that of the aggregate that it initializes.
    fn find_constant_type(&self, label: &Name) -> Option<Fact<Type>> {
        self.search_first_gimple(label, |scope, statement| {
            let (target, value) = statement.as_assignment()?;
            let is_copy = value.kind == NodeKind::Dereference && value.operands.first()?.as_symbol() == Some(label);
            is_copy.then(|| scope.find_stated_node_type(target))?
        })
    }

    /// Searches the statements that mention `name`, whose UID is the same in all passes.
    fn search_first_gimple<T: Clone + Send + Sync + 'static>(
        &self,
        name: &Name,
        search: impl Fn(&TypeScope, &Statement) -> Option<T>,
    ) -> Option<T> {
        let unit = self.function.unit();
        let (uid, pass) = (name.uid.filter(|_| !self.is_searched)?, unit.iter_pipeline_at(Level::Gimple).next()?);
        let suffix = format_compact!("D.{uid}");
        let search_function = |function: Function| {
            let dump = function.get_dump(pass).filter(|dump| dump.text.contains(&*suffix))?;
            let symbols = SymbolTable::build(&dump);
            let scope = TypeScope { is_searched: true, ..TypeScope::new(&function, pass, &dump, &symbols, self.table) };
            let item_ids = dump.iter_item_ids(ItemKind::Code);
            let mut mentions = item_ids.filter(|&item_id| dump.get_text(item_id).contains(&*suffix));
            mentions.find_map(|item_id| search(&scope, dump.get_statement(item_id)?))
        };
        // Most names are from this function, and then no other is read.
        let functions = || [self.function.clone()].into_iter().chain(unit.functions());
        cache::get_or_insert_with(unit.to_cache_key(uid), || SearchResult(functions().find_map(search_function)))
            .0
            .clone()
    }

    /// [`Self::find_node_type`] without inference.
    fn find_stated_node_type(&self, node: &Node) -> Option<Fact<Type>> {
        let none_inferred = InferredTypes::default();
        none_inferred.get(&self.find_term(node, &none_inferred)?).cloned()
    }

    /// Whether some pointer may access any type, as one to a `may_alias` type does.
    pub fn has_ref_all_pointers(&self) -> bool {
        let dumps = [self.dump].into_iter().chain(self.get_ssa_dump().map(|(dump, _)| &**dump));
        dumps.into_iter().any(|dump| dump.text.contains("{ref-all}"))
    }

    /// How the declaration of a variable, or of an SSA name's variable, spells its type.
    ///
    /// `None` if variables of different types have that name.
    pub fn find_spelling(&self, name: &str) -> Option<&'b str> {
        let declaration = match self.symbols.find_ssa_declaration(name) {
            Some(item_id) => get_declaration(self.dump, item_id, None),
            None => {
                let (_, variable) = self.symbols.iter_variables_named(self.symbols.strip_version(name)).next()?;
                get_declaration(self.dump, variable.item_id, variable.parameter_index)
                    .filter(|_| self.list_candidates(name).len() == 1)
            }
        };
        Some(&declaration?.ty)
    }

    /// How the signature spells the return type. GCC prints it from version 11 on.
    pub fn find_result_spelling(&self) -> Option<&'b str> {
        match &self.dump.get_statement(self.dump.iter_item_ids(ItemKind::Declaration).next()?)?.kind {
            StatementKind::Signature { result, .. } => result.as_deref(),
            _ => None,
        }
    }

    fn find_declared_type(&self, name: &str) -> Option<Fact<Type>> {
        if let Some(item_id) = self.symbols.find_ssa_declaration(name) {
            return Some(self.resolve_declaration(get_declaration(self.dump, item_id, None)?));
        }
        self.list_candidates(name).iter().exactly_one().ok().cloned()
    }

    /// A version of a temporary is reused only after its definition is removed as unreachable.
    fn find_later_declared_type(&self, name: &str) -> Option<Fact<Type>> {
        let (dump, symbols) = self.get_ssa_dump()?;
        let declaration = get_declaration(dump, symbols.find_ssa_declaration(name)?, None)?;
        (declaration.name.text == name).then(|| self.resolve_declaration(declaration))
    }

    fn get_ssa_dump(&self) -> Option<&(Arc<FunctionDump>, Arc<SymbolTable>)> {
        let load = || {
            let pass = self.function.unit().find_pass(Level::Gimple, "ssa").filter(|&pass| pass > self.pass)?;
            let dump = self.function.get_dump(pass)?;
            let symbols = cache::get_or_insert_with(self.function.to_cache_key(pass), || SymbolTable::build(&dump));
            Some((dump, symbols))
        };
        self.ssa_dump.get_or_init(load).as_ref()
    }

    fn find_variable_type(&self, variable: &Variable) -> Option<Fact<Type>> {
        Some(self.resolve_declaration(get_declaration(self.dump, variable.item_id, variable.parameter_index)?))
    }

    fn resolve_declaration(&self, declaration: &Declaration) -> Fact<Type> {
        let resolved = self.resolve_stated(&declaration.ty, None);
        let base = get_base_type(&resolved.value);
        let is_ambiguous = base.is_unknown() || base.as_record().is_some_and(|record| record.id.is_none());
        match is_ambiguous || resolved.evidence == Evidence::Inferred {
            true if self.table.has_debug_types() => {
                self.resolve_stated(&declaration.ty, Some(declaration.name.as_str()))
            }
            _ => resolved,
        }
    }

    /// `variable` is the name that `spelling` declares.
    fn resolve_stated(&self, spelling: &str, variable: Option<&str>) -> Fact<Type> {
        if let Some(resolved) = self.resolved_spellings.borrow().get(spelling).filter(|_| variable.is_none()) {
            return resolved.clone();
        }
        let site = SpellingSite {
            function: Some(self.get_source_name()),
            variable,
            may_be_inlined: self.may_have_inlined_code(),
            find_local: &|name| self.find_raw_typedef(name),
        };
        let resolved = self.table.resolve_at(spelling, &site);
        if variable.is_none() {
            self.resolved_spellings.borrow_mut().insert(spelling.into(), resolved.clone());
        }
        resolved
    }

    pub fn may_have_inlined_code(&self) -> bool {
        let find_pass = |name| self.function.unit().find_pass(Level::Gimple, name);
        find_pass("ssa").or_else(|| find_pass("gimple")).is_none_or(|pass| self.pass > pass)
    }

    /// The function's name without the suffix of a clone.
    fn get_source_name(&self) -> &str {
        self.function.name().split('.').next().unwrap_or_default()
    }

    /// Raw GENERIC states the precision and sign of each integer typedef that the function uses.
    fn find_raw_typedef(&self, name: &str) -> Option<Fact<Type>> {
        let pass = self.function.unit().find_raw_generic()?;
        let typedefs = cache::get_or_build(self.function.to_cache_key(()), || {
            let dump = self.function.get_dump(pass)?;
            let definitions = RawGraph::from_dump(&dump)?.iter_named_int_types().into_group_map().into_iter();
            let unambiguous =
                definitions.filter_map(|(name, all)| Some((name.into(), all.into_iter().all_equal_value().ok()?)));
            Some(RawTypedefs(unambiguous.collect()))
        })?;
        Some(Fact::recorded(Integer::from_precision(*typedefs.0.get(name)?, self.table.target.data_layout).into()))
    }

    /// `name` is the variable that has the type. The debug information leaves a typedef undefined only if it has
    /// several meanings, and then two variables of that type may differ.
    fn to_term(&self, ty: Fact<Type>, name: Option<&str>) -> TypeTerm {
        match (&ty.value.kind, name) {
            (TypeKind::Unknown(typedef), Some(name)) if typedef.starts_with('<') || self.table.has_debug_types() => {
                TypeTerm::Unknown(TypeVariable::Name(name.into()))
            }
            (TypeKind::Unknown(typedef), _) => TypeTerm::Unknown(TypeVariable::Typedef(typedef.clone())),
            _ => TypeTerm::Known(ty),
        }
    }

    fn to_name_term(&self, name: &str, ty: Option<Fact<Type>>) -> TypeTerm {
        ty.map_or_else(|| TypeTerm::Unknown(TypeVariable::Name(name.into())), |ty| self.to_term(ty, Some(name)))
    }

    fn find_symbol_term(&self, name: &Name) -> TypeTerm {
        let text = name.as_str();
        let find_parameter = || self.symbols.find_parameter(self.symbols.strip_version(text));
        let ty = match self.symbols.resolve(name).value {
            Symbol::Variable(id) if name.uid.is_some() => self.find_variable_type(self.symbols.get_variable(id)),
            Symbol::Variable(_) => self.find_declared_type(text),
            Symbol::Global(..)
                if text == "<retval>"
                    && let Some(term) = self.find_result_term() =>
            {
                return term;
            }
            Symbol::Global(..) if self.table.is_global_variable(text) => {
                self.table.find_global_type(text).cloned().map(Fact::recorded)
            }
            Symbol::Global(..) => self.table.find_local_type(text).cloned().map(Fact::recorded),
            Symbol::SsaName(_)
                if name.is_default_definition
                    && let Some((_, parameter)) = find_parameter() =>
            {
                self.find_variable_type(parameter)
            }
            Symbol::SsaName(_) => self.find_declared_type(text).or_else(|| self.find_later_declared_type(text)),
        };
        self.to_name_term(text, ty)
    }

    /// `complete` gives the type of a reference's base.
    fn find_node_term(&self, node: &Node, complete: &dyn Fn(TypeTerm) -> Option<Fact<Type>>) -> Option<TypeTerm> {
        let is_reference = |node: &&Node| {
            matches!(node.kind, NodeKind::Index | NodeKind::Field(_) | NodeKind::Dereference)
                || matches!(node.kind, NodeKind::Other(TreeCode::RealpartExpr | TreeCode::ImagpartExpr))
        };
        let path = std::iter::successors(Some(node), |node| match node.kind {
            NodeKind::Field(_) => find_member_base(node),
            _ if self.as_constant_label(node).is_some() => None,
            _ => Some(*node).filter(is_reference)?.operands.first(),
        });
        let path = path.collect_vec();
        let (base, references) = path.split_last()?;
        let base_term = self.find_operand_term(base);
        if references.is_empty() {
            return base_term;
        }
        if let (Some(TypeTerm::Unknown(TypeVariable::Name(array))), [NodeKind::Index]) =
            (&base_term, &references.iter().map(|reference| &reference.kind).collect_vec()[..])
        {
            return Some(TypeTerm::Unknown(TypeVariable::Element(array.clone())));
        }
        let ty = references.iter().rev().fold(base_term.and_then(complete), |outer, reference| match &reference.kind {
            NodeKind::Field(name) => self.find_member(outer.as_ref(), None, name)?.and_then(|member| Some(member.ty)),
            _ => outer?.and_then(|outer| match outer.kind {
                TypeKind::Array(inner, _) | TypeKind::Pointer(inner, _) | TypeKind::Complex(inner) => {
                    Some(Arc::unwrap_or_clone(inner))
                }
                _ => None,
            }),
        });
        ty.filter(|ty| !ty.value.is_unknown() && !ty.value.is_void()).map(TypeTerm::Known)
    }

    /// `*.LC0` is the name of a constant. GIMPLE never dereferences a global.
    pub fn as_constant_label<'n>(&self, node: &'n Node) -> Option<&'n Name> {
        let label = node.operands.first().filter(|_| node.kind == NodeKind::Dereference)?.as_symbol()?;
        label
            .as_str()
            .trim_prefix(['.', '$'])
            .starts_with("LC")
            .then_some(label)
            .filter(|label| matches!(self.symbols.resolve(label).value, Symbol::Global(..)))
    }

    fn find_operand_term(&self, node: &Node) -> Option<TypeTerm> {
        let resolve = |spelling: &str| Some(self.to_term(self.resolve_stated(spelling, None), None));
        match (&node.kind, node.detail.as_deref()) {
            (NodeKind::Name(name), _) => Some(self.find_symbol_term(name)),
            _ if let Some(label) = self.as_constant_label(node) => self.find_constant_type(label).map(TypeTerm::Known),
            (NodeKind::Cast(spelling) | NodeKind::Memory(Some(spelling)), _) if !spelling.is_empty() => {
                resolve(spelling)
            }
            (NodeKind::Other(TreeCode::ViewConvertExpr), Some(NodeDetail::Type(spelling))) => resolve(spelling),
            (NodeKind::Call, _) => {
                let callee = node.operands.first()?.as_symbol()?;
                let is_direct = matches!(self.symbols.resolve(callee).value, Symbol::Global(..));
                let result = self.table.find_result_type(callee.as_str()).filter(|ty| is_direct && !ty.is_void());
                Some(TypeTerm::Known(Fact::recorded(result?.clone())))
            }
            // GCC prints the address of an array's first element as that of the array, so the pointee is unknown.
            (NodeKind::AddressOf, _) => {
                let target = &self.table.target;
                let value = Type::pointer_to(Type::VOID, target.data_layout);
                Some(TypeTerm::Known(Fact { value, evidence: get_layout_evidence(target) }))
            }
            _ => None,
        }
    }

    fn complete(&self, term: TypeTerm) -> Option<Fact<Type>> {
        match term {
            TypeTerm::Known(fact) => Some(fact),
            unknown => self.get_inferred_types().get(&unknown).cloned(),
        }
    }

    fn get_inferred_types(&self) -> &InferredTypes {
        let infer = || {
            let may_have_operands = |&item_id: &usize| self.dump.items[item_id].subkind != ItemSubkind::Goto;
            let item_ids = self.dump.iter_item_ids(ItemKind::Code).filter(may_have_operands);
            let statements = item_ids.filter_map(|item_id| self.dump.get_statement(item_id));
            InferredTypes::infer(statements, self, self.table.target.data_layout)
        };
        // A clone's body may be printed in its parent's section, so the pass alone does not identify the text.
        let key = || self.function.to_cache_key((self.pass, self.dump.text.len(), self.dump.items.len()));
        self.inferred_types.get_or_init(|| cache::get_or_insert_with(key(), infer))
    }
}

impl Declarations for TypeScope<'_> {
    fn find_term(&self, node: &Node, inferred: &InferredTypes) -> Option<TypeTerm> {
        self.find_node_term(node, &|term| inferred.get(&term).cloned())
    }

    fn find_result_term(&self) -> Option<TypeTerm> {
        let recorded = self.table.find_result_type(self.get_source_name()).cloned().map(Fact::recorded);
        let spelled = self.find_result_spelling().map(|spelling| self.resolve_stated(spelling, None));
        // The debug information is exact where a spelling is ambiguous, but a clone may have dropped its result.
        let is_exact =
            |ty: &Fact<Type>| ty.value.is_void() || ty.value.size().is_some() && ty.evidence == Evidence::Recorded;
        let ty = spelled.clone().filter(is_exact).or(recorded).or(spelled)?;
        Some(self.to_term(ty, None))
    }

    fn list_candidates(&self, name: &str) -> Arc<[Fact<Type>]> {
        let stem = self.symbols.strip_version(name);
        if let Some(candidates) = self.candidates.borrow().get(stem) {
            return Arc::clone(candidates);
        }
        let mut candidates: Vec<Fact<Type>> = Vec::new();
        for (_, variable) in self.symbols.iter_variables_named(stem) {
            let unknown = || Fact::recorded(Type::new(TypeKind::Unknown(stem.into())));
            let ty = self.find_variable_type(variable).unwrap_or_else(unknown);
            let int_type = ty.value.as_integer().map(|integer| integer.ty);
            let is_equivalent = |other: &Fact<Type>| {
                other.value.kind == ty.value.kind || other.value.as_integer().is_some_and(|it| Some(it.ty) == int_type)
            };
            if !candidates.iter().any(is_equivalent) {
                candidates.push(ty);
            }
        }
        Arc::clone(self.candidates.borrow_mut().entry(stem.into()).or_insert(candidates.into()))
    }
}

fn get_declaration(dump: &FunctionDump, item_id: usize, parameter_index: Option<usize>) -> Option<&Declaration> {
    match &dump.get_statement(item_id)?.kind {
        StatementKind::Declaration(declaration) => Some(declaration),
        StatementKind::Signature { parameters, .. } => parameters.get(parameter_index?),
        _ => None,
    }
}

struct RawTypedefs(FxHashMap<CompactString, IntType>);

impl ByteSize for RawTypedefs {
    fn byte_size(&self) -> usize {
        48 * self.0.len()
    }
}

struct SearchResult<T>(Option<T>);

impl<T: Send + Sync + 'static> ByteSize for SearchResult<T> {
    fn byte_size(&self) -> usize {
        size_of::<Self>()
    }
}
