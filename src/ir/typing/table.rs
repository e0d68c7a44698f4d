//! Resolving the spelling of a type, from the best source that a unit has.

use std::sync::{Arc, OnceLock};

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::debug_types::DebugTypes;
use super::source_typedefs::{collect_typedefs, find_own_sources};
use super::standard::{get_layout_evidence, resolve_keyword_type, resolve_standard_typedef};
use crate::cache;
use crate::database::Unit;
use crate::ir::evidence::{Evidence, Fact};
use crate::syntax::dwarf::DebugInfo;
use crate::syntax::type_spelling::{TypeSpelling, TypeSuffix};
use crate::target::Target;
use crate::types::{Record, RecordType, Type, TypeKind};

/// Ends a cycle of typedefs in the source.
const MAX_TYPEDEF_DEPTH: usize = 8;

/// Ends a cycle of members in a damaged dump.
const MAX_RECORD_DEPTH: usize = 8;

/// Where a spelling occurs, which selects among types of one name.
pub(super) struct SpellingSite<'s> {
    pub function: Option<&'s str>,
    /// The variable that it declares.
    pub variable: Option<&'s str>,
    /// Whether the code may have come from another function.
    pub may_be_inlined: bool,
    /// Supplies the typedefs that only this function's dumps define.
    pub find_local: &'s dyn Fn(&str) -> Option<Fact<Type>>,
}

/// The types that a unit names. Each source of definitions is read when first needed.
pub struct TypeTable {
    unit: Unit,
    pub(in crate::ir) target: Target,
    debug_types: OnceLock<Arc<DebugTypes>>,
    source_typedefs: OnceLock<FxHashMap<String, String>>,
}

impl TypeTable {
    pub(in crate::ir) fn new(unit: &Unit, target: Target) -> TypeTable {
        TypeTable { unit: unit.clone(), target, debug_types: OnceLock::new(), source_typedefs: OnceLock::new() }
    }

    /// Resolves a spelling such as `const u8 *`. A name that nothing defines gives [`TypeKind::Unknown`] in its place.
    pub fn resolve(&self, spelling: &str) -> Fact<Type> {
        let site = SpellingSite { function: None, variable: None, may_be_inlined: false, find_local: &|_| None };
        self.resolve_at(spelling, &site)
    }

    pub(super) fn resolve_at(&self, spelling: &str, site: &SpellingSite) -> Fact<Type> {
        self.resolve_spelling(spelling, site, 0)
    }

    fn resolve_spelling(&self, text: &str, site: &SpellingSite, depth: usize) -> Fact<Type> {
        let Some(spelling) = TypeSpelling::parse(text) else {
            return Fact::recorded(Type::new(TypeKind::Unknown(text.into())));
        };
        let Fact { value: mut ty, mut evidence } = self.resolve_base(&spelling, site, depth);
        if spelling.is_complex {
            ty = Type::new(TypeKind::Complex(Arc::new(ty)));
        }
        if let Some(lane_count) = spelling.vector {
            ty = Type::new(TypeKind::Vector(Arc::new(ty), lane_count));
        }
        ty = ty.with_qualifiers(spelling.qualifiers.is_const, spelling.qualifiers.is_volatile);
        for suffix in spelling.suffixes {
            ty = match suffix {
                TypeSuffix::Pointer(qualifiers) => {
                    evidence = evidence.max(get_layout_evidence(&self.target));
                    Type::pointer_to(ty, self.target.data_layout)
                        .with_qualifiers(qualifiers.is_const, qualifiers.is_volatile)
                }
                TypeSuffix::Array(length) => Type::array_of(ty, length),
                TypeSuffix::Function => Type::new(TypeKind::Function(None)),
            };
        }
        Fact { value: ty, evidence }
    }

    fn resolve_base(&self, spelling: &TypeSpelling, site: &SpellingSite, depth: usize) -> Fact<Type> {
        let name = spelling.base_name.as_str();
        let find_recorded = |is_record| self.choose_definition(name, is_record, site);
        if let Some(keyword) = spelling.record_keyword {
            return find_recorded(true).unwrap_or_else(|| {
                let sizes = self.get_debug_types().get_definitions(name, true).iter().map(|found| found.ty.size());
                let size = sizes.into_iter().all_equal_value().ok().flatten();
                let record = RecordType { name: format_compact!("{keyword} {name}"), id: None, size };
                Fact::recorded(Type::new(TypeKind::Record(record)))
            });
        }
        let find_in_source = || {
            let definition = self.get_source_typedefs().get(name).filter(|_| depth < MAX_TYPEDEF_DEPTH)?;
            Some(Fact::inferred(self.resolve_spelling(definition, site, depth + 1).value))
        };
        let keyword_type = resolve_keyword_type(name, &self.target).filter(|_| !name.is_empty());
        // Only the debug information has the size of `long double`.
        let is_complete = |fact: &Fact<Type>| !matches!(fact.value.kind, TypeKind::TargetReal(..));
        (keyword_type.clone().filter(is_complete))
            .or_else(|| find_recorded(false))
            .or(keyword_type)
            .or_else(|| (site.find_local)(name))
            .or_else(|| resolve_standard_typedef(name, &self.target))
            .or_else(find_in_source)
            .unwrap_or_else(|| Fact::recorded(Type::new(TypeKind::Unknown(name.into()))))
    }

    /// Of the types that are called `name`, finds the one that is meant at `site`.
    fn choose_definition(&self, name: &str, is_record: bool, site: &SpellingSite) -> Option<Fact<Type>> {
        let types = self.get_debug_types();
        let definitions = types.get_definitions(name, is_record);
        if let Some(ty) = types.find_common_type(definitions.iter().map(|definition| &definition.ty)) {
            return Some(Fact::recorded(ty.clone()));
        }
        let variables = site.variable.map_or_default(|variable| types.get_locals(variable)).iter();
        let variables = variables.map(|variable| (get_base_type(&variable.ty), variable.function.as_deref()));
        let mut candidates = variables
            .filter(|(ty, _)| definitions.iter().any(|definition| definition.ty.kind == ty.kind))
            .collect_vec();
        let is_declaration = !candidates.is_empty();
        // The empty name and `<unnamed type>` hide no outer definition.
        if !is_declaration && !name.is_empty() && !name.starts_with('<') {
            candidates = definitions.iter().map(|found| (&found.ty, found.function.as_deref())).collect();
        }
        let iter_in = |function| candidates.iter().filter(move |&&(_, scope)| scope == function).map(|&(ty, _)| ty);
        if let Some(ty) = types.find_common_type(candidates.iter().map(|&(ty, _)| ty)) {
            return Some(Fact::recorded(ty.clone()));
        }
        let has_own = site.function.is_some() && iter_in(site.function).next().is_some();
        let ty = types.find_common_type(iter_in(site.function.filter(|_| has_own)))?;
        // Outside the block that defines it, a local type does not hide the global one.
        let is_certain = !site.may_be_inlined && (!has_own || iter_in(None).next().is_none());
        Some(Fact { value: ty.clone(), evidence: Evidence::recorded_if(is_certain) })
    }

    /// Whether the unit has the debug information that `dumpview compile` requests, which the next queries need.
    pub fn has_debug_types(&self) -> bool {
        !self.get_debug_types().is_empty()
    }

    pub fn is_global_variable(&self, name: &str) -> bool {
        !self.get_debug_types().get_globals(name).is_empty()
    }

    pub fn find_global_type(&self, name: &str) -> Option<&Type> {
        let types = self.get_debug_types();
        let declarations = || types.get_globals(name).iter().map(|global| &global.ty);
        // `extern int a[];` may precede the definition.
        types
            .find_common_type(declarations())
            .or_else(|| types.find_common_type(declarations().filter(|ty| ty.size().is_some())))
    }

    /// The type of a static local that a function names without declaring it.
    pub(super) fn find_local_type(&self, name: &str) -> Option<&Type> {
        let types = self.get_debug_types();
        types.find_common_type(types.get_locals(name).iter().map(|local| &local.ty))
    }

    pub(super) fn find_result_type(&self, function: &str) -> Option<&Type> {
        let types = self.get_debug_types();
        types.find_common_type(types.iter_signatures(function).map(|signature| &signature.result))
    }

    /// The types of the named parameters of `function`, unless it is overloaded or the debug information lacks it.
    pub fn find_parameter_types(&self, function: &str) -> Option<&[Type]> {
        self.get_debug_types().iter_signatures(function).all_equal_value().ok()?.parameters.as_deref()
    }

    pub fn find_record(&self, ty: &Type) -> Option<&Record> {
        self.get_debug_types().get_record(ty.as_record()?.id?)
    }

    /// The alignment of `ty` in bytes, on a target that aligns each scalar to its size.
    pub fn compute_alignment(&self, ty: &Type) -> u32 {
        self.compute_nested_alignment(ty, 0)
    }

    fn compute_nested_alignment(&self, ty: &Type, depth: usize) -> u32 {
        let size_alignment = ty.size().filter(|&size| size > 0).map_or(1, |size| 1 << size.trailing_zeros());
        match &ty.innermost().kind {
            TypeKind::Complex(part) => self.compute_nested_alignment(part, depth),
            TypeKind::Record(RecordType { id: Some(id), .. }) if depth < MAX_RECORD_DEPTH => {
                let types = self.get_debug_types();
                let fields = types.get_record(*id).map_or_default(|record| &record.fields[..]).iter();
                let alignments = fields.map(|field| self.compute_nested_alignment(&field.ty, depth + 1));
                // Only a packed record is smaller than its members' alignment.
                types.find_alignment(*id).unwrap_or_else(|| alignments.max().unwrap_or(1).min(size_alignment))
            }
            _ if ty.element().is_some() => self.compute_nested_alignment(ty.innermost(), depth),
            _ => size_alignment,
        }
    }

    /// The greatest alignment that the source sets on a type or a variable, or zero.
    pub fn get_max_alignment(&self) -> u32 {
        self.get_debug_types().max_alignment
    }

    pub(super) fn get_debug_types(&self) -> &DebugTypes {
        let build = || {
            let text = self.unit.read_report("earlydebug").unwrap_or_default();
            DebugTypes::build(&DebugInfo::parse(&text), self.target.data_layout)
        };
        self.debug_types.get_or_init(|| cache::get_or_insert_with(self.unit.to_cache_key(()), build))
    }

    fn get_source_typedefs(&self) -> &FxHashMap<String, String> {
        self.source_typedefs.get_or_init(|| collect_typedefs(&find_own_sources(&self.unit)))
    }
}

/// The type that a declaration of `ty` starts with: `int` for `int *[4]`.
pub(super) fn get_base_type(ty: &Type) -> &Type {
    ty.pointee().or(ty.element()).map_or(ty, get_base_type)
}
