//! The symbols of what a function names but does not own: functions, static variables, constants and labels.

use std::sync::Arc;

use itertools::Itertools;

use super::emitter::Emitter;
use super::rvalue::{Lowered, Unsupported};
use super::signature::FunctionSymbols;
use super::storage::{Storage, find_size};
use crate::ir::{Body, Fact};
use crate::lir::image::{Definition, Image};
use crate::lir::instruction::{Instruction, Operand, Symbol};
use crate::syntax::tree::{Label, Name, StatementKind};
use crate::syntax::uid_suffix::strip_uid_suffixes;
use crate::syntax::{ItemKind, ItemSubkind, Level};
use crate::types::Type;

pub struct Globals<'b> {
    body: &'b Body,
    image: &'b Image,
    functions: Arc<FunctionSymbols>,
}

impl<'b> Globals<'b> {
    pub fn new(body: &'b Body, image: &'b Image) -> Globals<'b> {
        Globals { body, image, functions: FunctionSymbols::get(body.function().unit()) }
    }

    /// The symbol of the function `name`, if the unit defines it.
    pub fn find_function_symbol(&self, name: &Name) -> Lowered<Option<&str>> {
        let symbol = self.functions.find_symbol(name)?;
        // In the first GIMPLE only a nested function has a numbered symbol. It names the variables of its parent as if
        // they were globals.
        if symbol.is_some_and(|symbol| symbol.contains('.'))
            && self.body.function().unit().find_pass(Level::Gimple, "gimple") == Some(self.body.pass())
        {
            return Err(Unsupported::new(format_args!("the nested function `{name}`")));
        }
        Ok(symbol)
    }

    pub fn get_function_address(&self, emitter: &mut Emitter, name: &Name) -> Lowered<Operand> {
        let symbol = self.find_function_symbol(name)?.unwrap_or_else(|| {
            // The unit may replace a library function. An inline wrapper of that name, which has no code, does not.
            let plain = name.as_str().trim_prefix("__builtin_");
            let is_wrapped = self.functions.has_name(plain) && self.image.find_definition(plain).is_none();
            if is_wrapped { name.as_str() } else { plain }
        });
        let (symbol, width) = (Symbol::Named(symbol.into()), emitter.pointer_width());
        Ok(emitter.address(symbol, width))
    }

    /// The `cfg` pass renumbers labels, and the image knows those of the first GIMPLE.
    pub fn get_label_address(&self, emitter: &mut Emitter, label: &Name) -> Lowered<Operand> {
        let function = self.body.function();
        let find_original = || {
            let dump = function.get_dump(function.unit().iter_pipeline_at(Level::Gimple).next()?)?;
            let (text, statements) = (strip_uid_suffixes(label.as_str()), dump.iter_item_ids(ItemKind::Label));
            let labels = statements.filter_map(|item_id| match &dump.get_statement(item_id)?.kind {
                StatementKind::Label(Label::Name(name)) if name.text == text => Some(name.clone()),
                _ => None,
            });
            labels.exactly_one().ok()
        };
        if self.body.dump().iter_subkind(ItemSubkind::ComputedGoto).next().is_none() {
            emitter.assume("that a label has one address, although a pass may copy it");
        }
        let symbol = self.image.resolve_label(function.key(), find_original().as_ref().unwrap_or(label));
        let symbol = symbol.ok_or_else(|| Unsupported::new(format_args!("the address of the label `{label}`")))?;
        let width = emitter.pointer_width();
        Ok(emitter.address(symbol, width))
    }

    /// The debug information lists every variable that the source declares, and GCC puts a dot in the names of its own.
    pub fn is_function(&self, name: &Name) -> bool {
        let table = self.body.program().types();
        let is_library_function = || {
            let is_object =
                |symbol| matches!(symbol, Symbol::Named(symbol) if self.find_object_size(&symbol).is_some());
            table.has_debug_types()
                && !name.text.contains(['.', '$'])
                && !self.image.resolve_variable(name, false).is_none_or(is_object)
        };
        !table.is_global_variable(name.as_str())
            && (!matches!(self.functions.find_symbol(name), Ok(None)) || is_library_function())
    }

    fn find_object_size(&self, symbol: &str) -> Option<u32> {
        let Definition::Object { object, .. } = self.image.find_definition(symbol)? else { return None };
        object.size.try_into().ok()
    }

    /// A constant that only initializes an unused local is in no assembly, so copying it must not stop the run.
    pub fn locate_constant(&self, emitter: &mut Emitter, label: &Name, ty: Option<Fact<Type>>) -> Lowered<Storage> {
        let is_missing = |symbol| matches!(symbol, Symbol::Named(symbol) if self.find_object_size(&symbol).is_none());
        let size = find_size(ty.as_ref());
        let Some(size) = size.filter(|_| self.image.resolve_variable(label, false).is_none_or(is_missing)) else {
            return self.locate_variable(emitter, label, false, ty);
        };
        let destination = emitter.allocate_in_entry(label.as_str(), size.value);
        let byte = emitter.unknown(8, format!("the constant `{label}`, which the assembly lacks"));
        let byte_count = emitter.size_constant(size.value);
        emitter.emit(Instruction::FillMemory { destination, byte, size: byte_count });
        Ok(Storage::Memory { address: destination, ty, size: Some(size) })
    }

    pub fn locate_variable(
        &self,
        emitter: &mut Emitter,
        name: &Name,
        is_declared_static: bool,
        ty: Option<Fact<Type>>,
    ) -> Lowered<Storage> {
        let symbol = self.image.resolve_variable(name, is_declared_static);
        let symbol = symbol
            .ok_or_else(|| Unsupported::new(format_args!("the static local `{name}`, whose symbol is unknown,")))?;
        let object_size = if let Symbol::Named(symbol) = &symbol { self.find_object_size(symbol) } else { None };
        let size = find_size(ty.as_ref()).or(object_size.map(Fact::inferred));
        let width = emitter.pointer_width();
        Ok(Storage::Memory { address: emitter.address(symbol, width), ty, size })
    }
}
