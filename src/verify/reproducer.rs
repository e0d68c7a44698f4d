//! Writes a test case as a C program, which exits with 0 if the function behaves as its source does.

use std::fmt::{self, Write};

use itertools::Itertools;

use super::execution::Execution;
use super::harness::{BUFFER_MARGIN, InputValue, Pointee, RegionKind, ScriptedCall, Subject, TestCase, format_pointer};
use super::signature::EntrySignature;
use crate::lir::{ArgumentClass, FloatFormat, UnaryOp, Value, ValueFormat, format_value, sign_extend};
use crate::target::DataLayout;
use crate::types::{Integer, Type};

/// The C library writes the output early unless its buffer has room to spare.
const OUTPUT_MARGIN: usize = 4096;

pub struct Reproducer<'r> {
    pub signature: &'r EntrySignature,
    pub case: &'r TestCase,
    pub expected: &'r Execution,
    pub actual: &'r Execution,
    pub layout: DataLayout,
}

impl fmt::Display for Reproducer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let EntrySignature { function, parameters, result_type, .. } = self.signature;
        let parameter_types = parameters.iter().map(|parameter| format_declared_type(&parameter.ty));
        writeln!(f, "{} {}({});", format_declared_type(result_type), function.key(), format_list(parameter_types))?;
        let checks_output = self.expected.output != self.actual.output;
        if checks_output {
            writeln!(f, "#include <stdio.h>\nstatic char output[{}];", self.expected.output.len() + OUTPUT_MARGIN)?;
        }
        self.write_regions(f)?;
        self.write_callees(f)?;
        writeln!(f, "\nint main(void)\n{{")?;
        if checks_output {
            writeln!(f, "  setvbuf(stdout, output, _IOFBF, sizeof output);")?;
        }
        for (index, region) in self.case.regions.iter().enumerate() {
            for (lvalue, value) in
                region.cells.iter().flat_map(|(&offset, &value)| self.list_accesses(index, offset, value))
            {
                writeln!(f, "  {lvalue} = {value};")?;
            }
        }
        let arguments = self.case.arguments.iter().map(|&(value, class)| self.format_input(value, class)).join(", ");
        let mut tests = Vec::new();
        match self.signature.result.as_ref().ok().copied().flatten() {
            Some(scalar) => {
                writeln!(f, "  {} result = {}({arguments});", format_declared_type(result_type), function.key())?;
                let expected = self.expected.result_value.filter(|_| !result_type.is_pointer());
                tests.extend(
                    expected.map(|value| format!("result != {}", format_literal(value, scalar.to_argument_class()))),
                );
            }
            None => writeln!(f, "  {}({arguments});", function.key())?,
        }
        tests.extend(self.list_memory_tests());
        tests.extend(
            checks_output.then(|| format!("__builtin_strcmp(output, {})", format_string(&self.expected.output))),
        );
        tests.extend((!self.case.calls.is_empty()).then(|| format!("call_count != {}", self.case.calls.len())));
        writeln!(f, "  return {};\n}}", if tests.is_empty() { "0".to_owned() } else { tests.join(" || ") })
    }
}

impl Reproducer<'_> {
    fn write_regions(&self, f: &mut impl Write) -> fmt::Result {
        self.case.regions.iter().enumerate().try_for_each(|(index, region)| {
            let (name, size) = (self.format_region(index), region.size);
            match &region.kind {
                RegionKind::Buffer(_)
                    if (0..self.case.calls.len()).any(|index| self.find_callee(index) == Some(&name)) =>
                {
                    Ok(())
                }
                RegionKind::Buffer(_) => {
                    writeln!(
                        f,
                        "static _Alignas(64) char {name}_bytes[{size}], *const {name} = {name}_bytes + {BUFFER_MARGIN};"
                    )
                }
                RegionKind::External(symbol) => writeln!(f, "_Alignas(64) char {name}[{size}] __asm__(\"{symbol}\");"),
                RegionKind::Defined { symbol, is_public, .. } => {
                    let note = if *is_public {
                        String::new()
                    } else {
                        format!(" /* Static: run objcopy --globalize-symbol={symbol} on the unit. */")
                    };
                    writeln!(f, "extern char {name}[] __asm__(\"{symbol}\");{note}")
                }
            }
        })
    }

    /// Each unknown function checks that it is called in order and with its arguments, and returns its result.
    fn write_callees(&self, f: &mut impl Write) -> fmt::Result {
        for (symbol, (value, class)) in
            self.case.constant_results.iter().filter_map(|(symbol, result)| Some((symbol.as_ref()?, *result)))
        {
            writeln!(
                f,
                "{} {symbol}() {{ return {}; }}",
                self.format_result_type(Some((value, class))),
                self.format_input(value, class)
            )?;
        }
        if !self.case.calls.is_empty() {
            writeln!(f, "static int call_count;")?;
        }
        let calls_by_symbol = (0..).zip(&self.case.calls).into_group_map_by(|&(index, _)| self.find_callee(index));
        for (symbol, calls) in calls_by_symbol.into_iter().sorted_by_key(|(_, calls)| calls[0].0) {
            let Some(symbol) = symbol else { continue };
            let arguments = &calls[0].1.arguments;
            let parameters =
                (1..).zip(arguments).map(|(number, it)| format!("{} a{number}", self.format_type(it.class, it.width)));
            let result_type = self.format_result_type(calls.iter().find_map(|(_, call)| call.result));
            writeln!(f, "\n{result_type} {symbol}({})\n{{\n  call_count++;", format_list(parameters))?;
            calls.iter().try_for_each(|&(call_index, call)| self.write_call(f, call_index, call, arguments.len()))?;
            writeln!(f, "  __builtin_exit(1);\n}}")?;
        }
        Ok(())
    }

    /// The symbol that the call at `index` names, or the buffer that it calls as a function.
    fn find_callee(&self, index: usize) -> Option<&str> {
        self.case.calls[index].symbol.as_deref().or_else(|| {
            match &self.expected.effects.checkpoints.get(index)?.observations.get(&Subject::Callee)?.value.pointee {
                Some(Pointee::Input(region, 0)) => Some(region.as_str()),
                _ => None,
            }
        })
    }

    fn write_call(
        &self,
        f: &mut impl Write,
        call_index: usize,
        call: &ScriptedCall,
        parameter_count: usize,
    ) -> fmt::Result {
        let checkpoints = &self.expected.effects.checkpoints;
        let argument_tests = call.arguments.iter().take(parameter_count).enumerate().filter_map(|(index, argument)| {
            let observed = &checkpoints.get(call_index)?.observations.get(&Subject::Argument(index))?.value;
            if let Some(text) = observed.find_literal() {
                return Some(format!(" && !__builtin_strcmp((char *)a{}, {})", index + 1, format_string(text)));
            }
            let is_number = observed.pointee.is_none() && observed.value.undefined == 0;
            is_number.then(|| format!(" && a{} == {}", index + 1, format_literal(observed.value, argument.class)))
        });
        let statement = match call.result {
            _ if call_index + 1 == checkpoints.len() => "__builtin_exit(0)".to_owned(),
            Some((value, class)) => format!("return {}", self.format_input(value, class)),
            None if self.case.calls.iter().any(|other| other.symbol == call.symbol && other.result.is_some()) => {
                "return 0".to_owned()
            }
            None => "return".to_owned(),
        };
        writeln!(f, "  if (call_count == {}{}) {statement};", call_index + 1, argument_tests.format(""))
    }

    /// Tests the piece of memory in which the two runs differ at the return.
    fn list_memory_tests(&self) -> Vec<String> {
        let difference = self.expected.effects.find_difference(&self.actual.effects).filter(|it| it.is_at_return);
        let Some((Subject::Memory { region, offset }, [expected, _])) = difference.and_then(|it| it.values) else {
            return Vec::new();
        };
        let index = self
            .case
            .regions
            .iter()
            .position(|it| it.kind.format_name() == region)
            .filter(|_| expected.pointee.is_none());
        let accesses =
            index.into_iter().flat_map(|index| self.list_accesses(index, offset, InputValue::Bits(expected.value)));
        accesses.map(|(lvalue, value)| format!("{lvalue} != {value}")).collect()
    }

    /// Returns the lvalues that hold the defined bytes of `value` at `offset` in a region, each with its value.
    fn list_accesses(&self, index: usize, offset: i64, value: InputValue) -> Vec<(String, String)> {
        let format_lvalue = |ty: &str, offset: i64| format!("*({ty} *)({} + {offset})", self.format_region(index));
        let unsigned = ArgumentClass::Integer { is_signed: false };
        match value {
            InputValue::Pointer(..) => vec![(format_lvalue("void *", offset), self.format_input(value, unsigned))],
            InputValue::Bits(value) if value.undefined == 0 && matches!(value.width, 8 | 16 | 32 | 64) => {
                vec![(format_lvalue(&self.format_type(unsigned, value.width), offset), format!("{:#x}", value.bits))]
            }
            InputValue::Bits(value) => {
                let size = value.width / 8;
                let bytes = (0..size).map(|byte| {
                    let significance = if self.layout.big_endian { size - 1 - byte } else { byte };
                    (offset + i64::from(byte), value.apply_unary(UnaryOp::Extract(8 * significance as u8), 8))
                });
                let defined = bytes.filter(|(_, byte)| byte.undefined == 0);
                defined.flat_map(|(offset, byte)| self.list_accesses(index, offset, InputValue::Bits(byte))).collect()
            }
        }
    }

    fn format_region(&self, index: usize) -> String {
        match &self.case.regions[index].kind {
            kind @ RegionKind::Buffer(_) => kind.format_name().into(),
            kind => kind.format_name().replace(|it: char| !it.is_ascii_alphanumeric(), "_") + "_bytes",
        }
    }

    fn format_input(&self, value: InputValue, class: ArgumentClass) -> String {
        match value {
            InputValue::Pointer(index, offset) => format_pointer(&self.format_region(index), offset),
            InputValue::Bits(value) => format_literal(value, class),
        }
    }

    fn format_result_type(&self, result: Option<(InputValue, ArgumentClass)>) -> String {
        match result {
            Some((InputValue::Bits(value), class)) => self.format_type(class, value.width),
            Some((InputValue::Pointer(..), _)) => "void *".to_owned(),
            None => "void".to_owned(),
        }
    }

    fn format_type(&self, class: ArgumentClass, width: u32) -> String {
        match class {
            ArgumentClass::Float(FloatFormat::Single) => "float",
            ArgumentClass::Float(FloatFormat::Double) => "double",
            ArgumentClass::Float(_) => "long double",
            _ => Integer::from_bits(width, class == ArgumentClass::Integer { is_signed: true }, self.layout).name(),
        }
        .to_owned()
    }
}

/// The program is a unit of its own, which lacks the source's records.
fn format_declared_type(ty: &Type) -> String {
    if ty.is_pointer() { "void *".to_owned() } else { ty.to_unqualified().to_string() }
}

fn format_string(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).format(""))
}

fn format_list(items: impl Iterator<Item = String>) -> String {
    items.reduce(|list, item| format!("{list}, {item}")).unwrap_or_else(|| "void".to_owned())
}

fn format_literal(value: Value, class: ArgumentClass) -> String {
    let is_signed = class == ArgumentClass::Integer { is_signed: true };
    match class {
        ArgumentClass::Float(format) => {
            let suffix = if format == FloatFormat::Single { "(float)" } else { "" };
            format!("{suffix}{}", format_value(value, ValueFormat::Float(format)))
        }
        _ if is_signed && sign_extend(value.bits, value.width).unsigned_abs() < 1 << 63 => {
            format_value(value, ValueFormat::Signed)
        }
        _ if value.bits < 1 << 63 => value.bits.to_string(),
        _ if value.width <= 64 => format!("{:#x}", value.bits),
        _ => format!("((unsigned __int128){:#x} << 64 | {:#x})", value.bits >> 64, value.bits as u64),
    }
}
