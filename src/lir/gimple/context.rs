//! Gives each name of a function its storage: variables of the low-level IR, or memory.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::emitter::Emitter;
use super::globals::Globals;
use super::memory::{load_value, store_value};
use super::operator::coerce_value;
use super::rvalue::{Lowered, Rvalue, Shape, Unsupported, ValueType};
use super::storage::{Storage, VariableUses, can_share_storage, find_size};
use crate::driver::SourceSemantics;
use crate::ir::{self, Body, Evidence, Fact, TypeScope};
use crate::lir::function::LoweringOptions;
use crate::lir::image::Image;
use crate::lir::instruction::{Argument, ArgumentClass, Instruction, Operand};
use crate::lir::operation::BinaryOp;
use crate::syntax::tree::{Declaration, Name, StatementKind, StorageClass};
use crate::types::Type;

/// The allocation for a local whose type has no known size.
const DEFAULT_VARIABLE_SIZE: u32 = 4096;
pub const RESULT_NAME: &str = "<retval>";

pub struct Context<'b> {
    pub emitter: Emitter,
    pub body: &'b Body,
    pub image: &'b Image,
    pub types: TypeScope<'b>,
    pub globals: Globals<'b>,
    /// Whether `MEM` shows its type where that has another size than its alias type, as it does from GCC 10 on.
    pub has_access_types: bool,
    pub checks_aliasing: bool,
    /// The statement that is being lowered.
    pub item_id: usize,
    uses: VariableUses,
    storage: FxHashMap<ir::Symbol, Storage>,
    /// What each parameter receives, by its index.
    incoming_values: Vec<Option<Rvalue>>,
    /// The operands that change while an SSA name could still be bound to them.
    mutable_operands: FxHashSet<Operand>,
}

impl<'b> Context<'b> {
    pub fn new(body: &'b Body, image: &'b Image, options: LoweringOptions) -> Context<'b> {
        let (program, unit, types) = (body.program(), body.function().unit(), body.types());
        let gcc_release = unit.manifest().and_then(|manifest| manifest.find_gcc_release());
        let semantics = (!body.dump().has_optimize_attribute())
            .then(|| image.find_semantics().unwrap_or(SourceSemantics::WORST_CASE));
        let emitter =
            Emitter::new(*program.target(), options, semantics, gcc_release, program.types().get_max_alignment());
        let has_strict_aliasing = semantics.map_or(options.checks_input_rules, |it| it.has_strict_aliasing);
        Context {
            has_access_types: gcc_release >= Some(10) || types.find_result_spelling().is_some(),
            checks_aliasing: options.checks_source_rules && has_strict_aliasing && !types.has_ref_all_pointers(),
            globals: Globals::new(body, image),
            uses: VariableUses::collect(body),
            emitter,
            body,
            image,
            types,
            item_id: 0,
            storage: FxHashMap::default(),
            incoming_values: Vec::new(),
            mutable_operands: FxHashSet::default(),
        }
    }

    pub fn set_item(&mut self, item_id: usize) {
        self.item_id = item_id;
        self.emitter.set_item(item_id);
    }

    pub fn to_value_type(&self, ty: &Type) -> Option<ValueType> {
        ValueType::from_type(ty, &self.emitter.target)
    }

    /// Marks the statement as resting on a guess if it does. An uncertain pointee does not affect a pointer's value.
    pub fn accept_value_type(&mut self, ty: &Fact<Type>, subject: impl std::fmt::Display) -> Option<ValueType> {
        if !ty.value.is_pointer() {
            self.emitter.assume_if_inferred(ty.evidence, format_args!("the type of `{subject}`"));
        }
        self.to_value_type(&ty.value)
    }

    /// How a call passes a value of type `ty` in memory.
    pub fn classify_aggregate(&self, ty: Option<&Type>, size: u32) -> ArgumentClass {
        ArgumentClass::Aggregate {
            size,
            alignment: ty.map_or(1, |ty| self.body.program().types().compute_alignment(ty)),
        }
    }

    /// Declares the next parameter of the function.
    pub fn add_parameter(&mut self, parameter: &Declaration) -> Lowered<()> {
        let name = &parameter.name;
        let unknown = || Unsupported::new(format_args!("the parameter `{name}` of type `{}`", parameter.ty));
        let ty = self.types.find_symbol_type(name).ok_or_else(unknown)?;
        let (symbol, value_type) = (self.body.symbols().resolve(name).value, self.accept_value_type(&ty, name));
        let size = ty.value.size().ok_or_else(unknown)?;
        if let Some(value_type) = value_type.filter(|value_type| value_type.shape == Shape::Scalar) {
            let value = self.emitter.add_variables(value_type);
            self.emitter
                .add_parameter(Argument { operand: value.lanes[0], class: value_type.element.to_argument_class() });
            if ty.value.is_pointer() && self.body.dump().is_parameter_nonnull(self.incoming_values.len(), parameter) {
                self.emitter.check_input_rule("a null pointer is passed where it is not allowed", |builder| {
                    builder.binary_with_constant(BinaryOp::Equal, value.lanes[0], 0)
                });
            }
            self.incoming_values.push(Some(value.clone()));
            if !self.uses.in_memory.contains(&symbol) {
                self.bind_registers(symbol, value);
            } else if let Storage::Memory { address, .. } = self.get_storage(name)? {
                store_value(&mut self.emitter, address.into(), &value)?;
            }
            return Ok(());
        }
        let (width, class) = (self.emitter.pointer_width(), self.classify_aggregate(Some(&ty.value), size));
        let address = self.emitter.add_variable(width);
        self.emitter.add_parameter(Argument { operand: address, class });
        let value = value_type.map(|value_type| load_value(&mut self.emitter, address.into(), value_type));
        self.incoming_values.push(value.transpose()?);
        let size = Some(Fact { value: size, evidence: ty.evidence });
        self.storage.insert(symbol, Storage::Memory { address, ty: Some(ty), size });
        Ok(())
    }

    /// `None` unless `name` is an SSA name.
    pub fn find_ssa_symbol(&self, name: &Name) -> Lowered<Option<ir::Symbol>> {
        let symbol = self.resolve_symbol(name)?;
        Ok(matches!(symbol, ir::Symbol::SsaName(_)).then_some(symbol))
    }

    /// Defines an SSA name. If nothing has used it yet, it becomes another name for `value`, at no cost.
    pub fn define_ssa_name(&mut self, symbol: ir::Symbol, mut value: Rvalue) -> Lowered<()> {
        if let Some(Storage::Registers(registers)) = self.storage.get(&symbol) {
            return assign_registers(&mut self.emitter, registers, value);
        }
        for lane in value.lanes.iter_mut().filter(|lane| self.mutable_operands.contains(lane)) {
            *lane = self.emitter.copy(*lane);
        }
        self.storage.insert(symbol, Storage::Registers(value));
        Ok(())
    }

    /// Naming a variable shows that control is in its scope.
    pub fn get_storage(&mut self, name: &Name) -> Lowered<Storage> {
        let symbol = self.resolve_symbol(name)?;
        let is_scoped = self.emitter.options.checks_source_rules && self.uses.scoped.contains(&symbol);
        let storage = self.get_symbol_storage(symbol, name)?;
        if let (true, Storage::Memory { address, .. }) = (is_scoped, &storage) {
            self.emitter.emit(Instruction::SetLiveness { address: *address, is_live: true });
        }
        Ok(storage)
    }

    /// Returns false, and does nothing, unless scopes are checked and `name` is a local in memory.
    pub fn end_lifetime(&mut self, name: &Name) -> Lowered<bool> {
        let symbol = self.resolve_symbol(name)?;
        if self.emitter.options.checks_source_rules
            && self.uses.scoped.contains(&symbol)
            && let Storage::Memory { address, .. } = self.get_symbol_storage(symbol, name)?
        {
            self.emitter.emit(Instruction::SetLiveness { address, is_live: false });
            return Ok(true);
        }
        Ok(false)
    }

    /// Whether `name` is a global variable or a function, which a block may declare too.
    pub fn is_external(&self, name: &Name) -> bool {
        match self.body.symbols().resolve(name).value {
            ir::Symbol::SsaName(_) => false,
            ir::Symbol::Variable(id) => {
                self.find_declaration(id).is_some_and(|it| it.is_function || it.storage == StorageClass::Extern)
            }
            ir::Symbol::Global(..) => name.text != RESULT_NAME,
        }
    }

    fn resolve_symbol(&self, name: &Name) -> Lowered<ir::Symbol> {
        let Fact { value: symbol, evidence } = self.body.symbols().resolve(name);
        let is_safe = match symbol {
            _ if evidence == Evidence::Recorded => true,
            ir::Symbol::SsaName(_) => self.image.find_definition(name.as_str()).is_none(),
            _ => self.storage.contains_key(&symbol) || can_share_storage(self.body, &self.types, name.as_str()),
        };
        is_safe
            .then_some(symbol)
            .ok_or_else(|| Unsupported::new(format_args!("one of several variables named `{name}`")))
    }

    fn find_declaration(&self, id: ir::LocalId) -> Option<&'b Declaration> {
        match &self.body.dump().get_statement(self.body.symbols().get_variable(id).item_id)?.kind {
            StatementKind::Declaration(declaration) => Some(declaration),
            _ => None,
        }
    }

    fn bind_registers(&mut self, symbol: ir::Symbol, registers: Rvalue) {
        if self.uses.assigned.contains(&symbol) {
            self.mutable_operands.extend(&registers.lanes);
        }
        self.storage.insert(symbol, Storage::Registers(registers));
    }

    fn get_symbol_storage(&mut self, symbol: ir::Symbol, name: &Name) -> Lowered<Storage> {
        if let Some(storage) = self.storage.get(&symbol) {
            return Ok(storage.clone());
        }
        let storage = match symbol {
            ir::Symbol::SsaName(_) => Storage::Registers(self.create_ssa_name(name)?),
            ir::Symbol::Variable(id) => match self.find_declaration(id) {
                Some(declaration) if declaration.is_function => {
                    Storage::Function(self.globals.get_function_address(&mut self.emitter, name)?)
                }
                Some(Declaration { storage: StorageClass::Static, .. }) => self.locate_variable(name, true)?,
                Some(Declaration { storage: StorageClass::Extern, .. }) => self.locate_variable(name, false)?,
                _ => self.create_local(name, self.uses.in_memory.contains(&symbol)),
            },
            ir::Symbol::Global(..) if name.text == RESULT_NAME => self.create_local(name, true),
            ir::Symbol::Global(..) if self.globals.is_function(name) => {
                Storage::Function(self.globals.get_function_address(&mut self.emitter, name)?)
            }
            ir::Symbol::Global(..) => self.locate_variable(name, false)?,
        };
        match storage.clone() {
            Storage::Registers(registers) => self.bind_registers(symbol, registers),
            other => drop(self.storage.insert(symbol, other)),
        }
        Ok(storage)
    }

    fn locate_variable(&mut self, name: &Name, is_declared_static: bool) -> Lowered<Storage> {
        self.globals.locate_variable(&mut self.emitter, name, is_declared_static, self.types.find_symbol_type(name))
    }

    fn create_ssa_name(&mut self, name: &Name) -> Lowered<Rvalue> {
        let symbols = self.body.symbols();
        let parameter =
            symbols.find_parameter(symbols.strip_version(name.as_str())).filter(|_| name.is_default_definition);
        if let Some(Some(value)) =
            parameter.and_then(|(_, parameter)| self.incoming_values.get(parameter.parameter_index?))
        {
            return Ok(value.clone());
        }
        if name.is_default_definition && name.text.starts_with("CHAIN.") {
            return Err(Unsupported::new("the static chain of a nested function"));
        }
        let ty = self.types.find_symbol_type(name).and_then(|ty| self.to_value_type(&ty.value));
        let ty = ty.ok_or_else(|| self.describe_untyped_name(name))?;
        Ok(self.emitter.add_variables(ty))
    }

    pub fn describe_untyped_name(&self, name: &Name) -> Unsupported {
        let resolved = self.types.find_symbol_type(name).map(|ty| ty.value.to_string());
        match resolved.as_deref().or(self.types.find_spelling(name.as_str())) {
            Some(ty) => Unsupported::new(format_args!("a value of type `{ty}`")),
            None => Unsupported::new(format_args!("`{name}`, whose type the dump does not state,")),
        }
    }

    fn create_local(&mut self, name: &Name, is_in_memory: bool) -> Storage {
        let ty = self.types.find_symbol_type(name);
        let size = find_size(ty.as_ref());
        if size.is_none_or(|size| size.evidence == Evidence::Inferred) {
            self.emitter.assume_in_entry(format_args!("the type of `{name}`"));
        }
        if let Some(value_type) = ty.as_ref().and_then(|ty| self.to_value_type(&ty.value)).filter(|_| !is_in_memory) {
            return Storage::Registers(self.emitter.add_variables(value_type));
        }
        let address =
            self.emitter.allocate_in_entry(name.as_str(), size.map_or(DEFAULT_VARIABLE_SIZE, |size| size.value));
        Storage::Memory { address, ty, size }
    }
}

pub fn assign_registers(emitter: &mut Emitter, registers: &Rvalue, value: Rvalue) -> Lowered<()> {
    let value = coerce_value(emitter, value, registers.ty)?;
    emitter.assign_in_parallel(&mut registers.lanes.iter().copied().zip(value.lanes).collect_vec());
    Ok(())
}
