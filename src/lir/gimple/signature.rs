//! The functions of a unit: their symbols, and the types of their parameters and results.

use std::sync::Arc;

use compact_str::CompactString;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::rvalue::{Lowered, Unsupported};
use crate::cache::{self, ByteSize};
use crate::database::{Function, Unit};
use crate::ir::Body;
use crate::syntax::function_header::{FunctionHeader, HEADER_PREFIX};
use crate::syntax::tree::{Declaration, Name, StatementKind};
use crate::syntax::{FunctionDump, ItemSubkind, Level};
use crate::types::{Type, TypeKind};

/// The function name that `-gimple` prints in early dumps.
const PLACEHOLDER_NAME: &str = "__GIMPLE";

pub struct Signature {
    pub parameters: Vec<(CompactString, Type)>,
    pub result: Type,
}

/// `None` if the signature does not parse.
pub fn get_parameters(dump: &FunctionDump) -> Option<&[Declaration]> {
    match &dump.items.first().and_then(|_| dump.get_statement(0))?.kind {
        StatementKind::Signature { name, parameters, .. } if name.text != PLACEHOLDER_NAME => Some(parameters),
        _ => None,
    }
}

pub fn find_signature(body: &Body) -> Option<Signature> {
    let (dump, types) = (body.dump(), body.types());
    let describe = |parameter: &Declaration| {
        let unknown = || Type::new(TypeKind::Unknown(parameter.ty.clone()));
        (parameter.name.text.clone(), types.find_symbol_type(&parameter.name).map_or_else(unknown, |ty| ty.value))
    };
    // Before GCC 11 the signature has no result type. A function that returns only constants is taken to return `int`.
    let infer_result = || {
        let returns = dump.iter_subkind(ItemSubkind::Return).filter_map(|item_id| dump.get_statement(item_id));
        let values = returns.flat_map(|statement| statement.get_roots()).collect_vec();
        match (values.iter().find_map(|value| types.find_node_type(value)), types.find_result_spelling()) {
            (Some(ty), _) => ty.value,
            (None, Some(spelling)) => Type::new(TypeKind::Unknown(spelling.into())),
            (None, None) if values.is_empty() => Type::VOID,
            (None, None) => Type::int(body.program().target().data_layout),
        }
    };
    let parameters = get_parameters(dump)?.iter().map(describe).collect();
    Some(Signature { parameters, result: types.find_result_type().map_or_else(infer_result, |ty| ty.value) })
}

/// The signature of the function `symbol`, from its first GIMPLE. A pass that changes a signature makes a clone.
pub fn find_callee_signature(unit: &Unit, symbol: &str) -> Option<Arc<Signature>> {
    cache::get_or_build(unit.to_cache_key(symbol), || {
        let function = unit.find_function(symbol)?;
        let passes = unit.iter_pipeline_at(Level::Gimple).filter(|&pass| !function.is_inherited_at(pass));
        passes.filter_map(|pass| Body::get(&function, pass)).find_map(|body| find_signature(&body))
    })
}

/// The symbols of a unit's functions by the names that GIMPLE prints, which clones and overloads share.
pub struct FunctionSymbols(FxHashMap<CompactString, Vec<(CompactString, Option<u32>)>>);

impl FunctionSymbols {
    pub fn get(unit: &Unit) -> Arc<FunctionSymbols> {
        cache::get_or_insert_with(unit.to_cache_key(()), || {
            let (functions, mut symbols) = (unit.functions(), FxHashMap::default());
            symbols
                .extend(functions.iter().map(|function| (function.key().into(), vec![(function.key().into(), None)])));
            for (name, namesakes) in functions.iter().into_group_map_by(|function| function.name()) {
                let find_uid = |function| if namesakes.len() > 1 { read_uid(function) } else { None };
                symbols.insert(name.into(), namesakes.iter().map(|&it| (it.key().into(), find_uid(it))).collect());
            }
            FunctionSymbols(symbols)
        })
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// `None` if the unit defines no function of that name.
    pub fn find_symbol(&self, name: &Name) -> Lowered<Option<&str>> {
        let Some(namesakes) = self.0.get(name.as_str()) else { return Ok(None) };
        let found = match &namesakes[..] {
            [only] => Some(only),
            _ => namesakes.iter().find(|(_, uid)| uid.is_some() && *uid == name.uid),
        };
        let (symbol, _) =
            found.ok_or_else(|| Unsupported::new(format_args!("one of several functions named `{name}`")))?;
        Ok(Some(symbol))
    }
}

fn read_uid(function: &Function) -> Option<u32> {
    let passes = function.unit().iter_pipeline_at(Level::Gimple).rev().filter(|&pass| !function.is_inherited_at(pass));
    let mut texts = passes.filter_map(|pass| function.read_text(pass));
    texts.find_map(|text| {
        FunctionHeader::parse(text.lines().find_map(|line| line.strip_prefix(HEADER_PREFIX))?).decl_uid
    })
}

impl ByteSize for Signature {
    fn byte_size(&self) -> usize {
        128 * (1 + self.parameters.len())
    }
}

impl ByteSize for FunctionSymbols {
    fn byte_size(&self) -> usize {
        128 * self.0.len()
    }
}
