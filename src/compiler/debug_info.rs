//! The `earlydebug` dump: a DWARF tree with the layouts of records and the types of static variables.

use std::collections::VecDeque;
use std::fmt::Display;

use rustc_hash::FxHashMap;

use super::context::put;
use crate::c::RecordDecl;
use crate::c::tree::{Storage, TranslationUnit, VarDecl};
use crate::syntax::dwarf::DwarfEncoding;
use crate::types::{FunctionType, Rank, Type, TypeKind};

pub fn print(file_name: &str, unit: &TranslationUnit, out: &mut String) {
    put!(out, "EARLY DWARF for {file_name}\n");
    let mut printer =
        DebugPrinter { unit, out, indent: 0, entry_count: 0, addresses: FxHashMap::default(), queue: VecDeque::new() };
    printer.start_entry("compile_unit", 0);
    printer.print_name(file_name);
    unit.variables.iter().for_each(|variable| printer.print_variable(variable));
    unit.records.iter_types().for_each(|ty| _ = printer.get_type_address(&ty));
    while let Some((address, ty)) = printer.queue.pop_front() {
        printer.print_type(address, &ty);
    }
}

struct DebugPrinter<'a> {
    unit: &'a TranslationUnit,
    out: &'a mut String,
    /// That of the current entry.
    indent: usize,
    entry_count: usize,
    /// GCC identifies an entry by its address in the compiler's memory. A serial number takes its place.
    addresses: FxHashMap<Type, usize>,
    /// The types that have an address and are still to be printed.
    queue: VecDeque<(usize, Type)>,
}

impl DebugPrinter<'_> {
    fn allocate_address(&mut self) -> usize {
        self.entry_count += 1;
        self.entry_count
    }

    fn get_type_address(&mut self, ty: &Type) -> usize {
        let ty = self.unit.records.complete_type(ty.clone());
        if let Some(&address) = self.addresses.get(&ty) {
            return address;
        }
        let address = self.allocate_address();
        self.addresses.insert(ty.clone(), address);
        self.queue.push_back((address, ty));
        address
    }

    fn start_entry(&mut self, tag: &str, depth: usize) {
        let address = self.allocate_address();
        self.start_entry_at(tag, depth, address);
    }

    fn start_entry_at(&mut self, tag: &str, depth: usize, address: usize) {
        self.indent = 4 * depth;
        put!(self.out, "{:1$}DIE    0: DW_TAG_{tag} ({address:#x})\n", "", self.indent);
    }

    fn print_attribute(&mut self, name: &str, value: impl Display) {
        put!(self.out, "{:1$}DW_AT_{name}: {value}\n", "", self.indent + 2);
    }

    fn print_name(&mut self, name: impl Display) {
        self.print_attribute("name", format_args!("\"{name}\""));
    }

    /// DWARF represents `void` by the absence of the attribute.
    fn print_type_reference(&mut self, ty: &Type) {
        if *ty != Type::VOID {
            let address = self.get_type_address(ty);
            self.print_attribute("type", format_args!("die -> 0 ({address:#x})"));
        }
    }

    fn print_variable(&mut self, variable: &VarDecl) {
        let is_unused_declaration = variable.storage == Storage::External && !variable.is_referenced;
        if variable.storage.is_local() || is_unused_declaration || variable.as_string_literal().is_some() {
            return;
        }
        self.start_entry(if variable.ty.as_function().is_some() { "subprogram" } else { "variable" }, 1);
        self.print_name(&variable.name);
        match variable.ty.as_function() {
            Some(signature) => self.print_signature(signature),
            None => self.print_type_reference(&variable.ty),
        }
    }

    fn print_signature(&mut self, signature: &FunctionType) {
        if signature.parameters.is_some() {
            self.print_attribute("prototyped", 1);
        }
        self.print_type_reference(&signature.result);
        for parameter in signature.parameters.iter().flatten() {
            self.start_entry("formal_parameter", 2);
            self.print_type_reference(parameter);
        }
        if signature.is_variadic || signature.parameters.is_none() {
            self.start_entry("unspecified_parameters", 2);
        }
    }

    fn print_type(&mut self, address: usize, ty: &Type) {
        let (tag, inner) = match &ty.kind {
            _ if ty.is_const => ("const_type", Type { is_const: false, ..ty.clone() }),
            _ if ty.is_volatile => ("volatile_type", ty.to_unqualified()),
            TypeKind::Pointer(pointee, _) => ("pointer_type", Type::clone(pointee)),
            TypeKind::Array(element, _) => ("array_type", Type::clone(element)),
            TypeKind::Function(Some(signature)) => {
                self.start_entry_at("subroutine_type", 1, address);
                return self.print_signature(signature);
            }
            _ if let Some(record) = self.unit.records.find_record(ty) => return self.print_record(address, record),
            _ => return self.print_base_type(address, ty),
        };
        self.start_entry_at(tag, 1, address);
        self.print_type_reference(&inner);
        if let TypeKind::Array(_, length) = ty.kind {
            self.start_entry("subrange_type", 2);
            length.into_iter().for_each(|length| self.print_attribute("upper_bound", length - 1));
        }
    }

    fn print_base_type(&mut self, address: usize, ty: &Type) {
        let encoding = match ty.as_integer().map(|integer| (integer.rank, integer.ty.signed)) {
            None => DwarfEncoding::Float,
            Some((Rank::Bool, _)) => DwarfEncoding::Boolean,
            Some((Rank::PlainChar | Rank::Char, true)) => DwarfEncoding::SignedChar,
            Some((Rank::PlainChar | Rank::Char, false)) => DwarfEncoding::UnsignedChar,
            Some((_, true)) => DwarfEncoding::Signed,
            Some((_, false)) => DwarfEncoding::Unsigned,
        };
        self.start_entry_at("base_type", 1, address);
        self.print_attribute("byte_size", ty.size().unwrap_or(0));
        self.print_attribute("encoding", encoding as u8);
        self.print_name(ty);
    }

    fn print_record(&mut self, address: usize, record: &RecordDecl) {
        self.start_entry_at(if record.is_union { "union_type" } else { "structure_type" }, 1, address);
        self.print_name(&record.name);
        let Some(layout) = &record.layout else { return self.print_attribute("declaration", 1) };
        self.print_attribute("byte_size", layout.size());
        for field in &layout.fields {
            self.start_entry("member", 2);
            field.name.iter().for_each(|name| self.print_name(name));
            self.print_type_reference(&field.ty);
            if let Some(width) = field.bit_width {
                self.print_attribute("bit_size", width);
                self.print_attribute("data_bit_offset", field.bit_offset);
            } else {
                self.print_attribute("data_member_location", field.bit_offset / 8);
            }
        }
    }
}
