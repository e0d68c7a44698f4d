//! The call with which a run starts: its arguments, parsed in their types, and the format of its result.

use std::sync::Arc;

use itertools::Itertools;

use super::harness::{Harness, InputValue, TestCase, format_pointer};
use super::interpreter::Interpreter;
use super::machine::{AllocationKind, PassedValue, Stop, Termination};
use super::signature::{EntrySignature, Parameter};
use crate::database::Function;
use crate::lir::gimple::Scalar;
use crate::lir::{AliasClass, ArgumentClass, Image, Value, ValueFormat, float, format_value, get_mask};

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("`{signature}` takes {expected} argument{}, and {given} {} given\nPut them last, after `--` if one is negative.",
        if *expected == 1 { "" } else { "s" }, if *given == 1 { "was" } else { "were" })]
    Count { signature: String, expected: usize, given: usize },
    #[error("`{text}` is not a valid value for {subject}\nGive {expected}.")]
    Value { text: String, subject: String, expected: String },
    #[error(
        "the type of `{0}` is unknown or not a scalar\nIf it is a typedef, generate the dumps with `dumpview compile --cc`."
    )]
    Type(String),
}

#[derive(Clone)]
pub struct EntryCall {
    pub function: Function,
    pub signature: Arc<EntrySignature>,
    arguments: Arguments,
}

#[derive(Clone)]
enum Arguments {
    Values(Vec<PassedValue>),
    /// The first so many of `argc`, `argv` and `envp`, as for a program started with no arguments.
    CommandLine(usize),
    Generated(Arc<TestCase>),
}

/// How a call ended.
pub struct CallResult {
    /// `None` for `void`.
    pub text: Option<String>,
    /// `None` unless the function returned one.
    pub value: Option<Value>,
}

impl EntryCall {
    /// Parses each of `arguments` in the type of its parameter.
    pub fn new(signature: EntrySignature, arguments: &[String]) -> Result<EntryCall, CallError> {
        let arguments = match (&signature.text, signature.parameters.len()) {
            (None, _) => Arguments::Values(Vec::new()),
            (_, count @ 1..=3) if arguments.is_empty() && signature.function.name() == "main" => {
                Arguments::CommandLine(count)
            }
            (Some(text), expected) if expected != arguments.len() => {
                return Err(CallError::Count { signature: text.clone(), expected, given: arguments.len() });
            }
            _ => {
                let values =
                    signature.parameters.iter().zip(arguments).map(|(Parameter { name, ty, scalar }, text)| {
                        let declaration = format!("{ty} {name}");
                        let scalar = scalar.ok_or_else(|| CallError::Type(declaration.clone()))?;
                        Ok(PassedValue {
                            value: parse_value(scalar, text, &format!("`{declaration}`"))?,
                            class: scalar.to_argument_class(),
                        })
                    });
                Arguments::Values(values.try_collect()?)
            }
        };
        Ok(EntryCall { function: signature.function.clone(), signature: Arc::new(signature), arguments })
    }

    pub fn from_test_case(signature: Arc<EntrySignature>, case: Arc<TestCase>) -> EntryCall {
        EntryCall { function: signature.function.clone(), signature, arguments: Arguments::Generated(case) }
    }

    pub fn get_test_case(&self) -> Option<&Arc<TestCase>> {
        if let Arguments::Generated(case) = &self.arguments { Some(case) } else { None }
    }

    pub fn has_arguments(&self) -> bool {
        !matches!(self.arguments, Arguments::CommandLine(_)) && !self.signature.parameters.is_empty()
    }

    /// Returns the arguments as the command line takes them, and a generated pointer as the name of its buffer.
    pub fn format_arguments(&self) -> Vec<String> {
        let values = match &self.arguments {
            Arguments::Values(values) => values.iter().map(|passed| InputValue::Bits(passed.value)).collect(),
            Arguments::Generated(case) => case.arguments.iter().map(|&(value, _)| value).collect(),
            Arguments::CommandLine(_) => Vec::new(),
        };
        let format_argument = |(value, parameter): (InputValue, &Parameter)| match value {
            InputValue::Bits(value) => Some(format_value(value, parameter.scalar?.to_value_format())),
            InputValue::Pointer(index, offset) => {
                Some(format_pointer(&self.get_test_case()?.regions[index].kind.format_name(), offset))
            }
        };
        values.into_iter().zip(&self.signature.parameters).filter_map(format_argument).collect()
    }

    /// Returns `text` as a run would print that result.
    pub fn normalize_result(&self, text: &str) -> Result<String, CallError> {
        match self.signature.result {
            Ok(Some(ty)) if [Termination::Abort, Termination::Trap].iter().all(|it| it.to_string() != text) => {
                Ok(format_value(parse_value(ty, text, "the result")?, ty.to_value_format()))
            }
            _ => Ok(text.to_owned()),
        }
    }

    /// Makes the call. `harness` is present for a test case.
    pub fn run(
        &self,
        interpreter: &mut Interpreter,
        image: &Image,
        harness: Option<Harness>,
    ) -> Result<CallResult, Stop> {
        let is_main = self.function.name() == "main";
        let result = self.run_function(interpreter, if is_main { image.constructors() } else { &[] }, harness);
        if is_main && matches!(result, Ok(_) | Err(Stop::Terminated(Termination::Exit(_)))) {
            let finalization = interpreter.run_exit_handlers().and_then(|()| {
                image.iter_destructors().try_for_each(|symbol| interpreter.call_symbol(symbol, &[], None).map(drop))
            });
            if let Err(stop) = finalization {
                return convert_termination(stop);
            }
        }
        result.or_else(convert_termination)
    }

    fn run_function(
        &self,
        interpreter: &mut Interpreter,
        constructors: &[impl AsRef<str>],
        harness: Option<Harness>,
    ) -> Result<CallResult, Stop> {
        let result_type = self.signature.result.clone()?;
        for constructor in constructors {
            interpreter.call_symbol(constructor.as_ref(), &[], None)?;
        }
        let arguments = match self.arguments {
            Arguments::Values(ref values) => values.clone(),
            Arguments::CommandLine(count) => build_command_line(interpreter)?[..count].to_vec(),
            Arguments::Generated(_) => harness.map_or(Ok(Vec::new()), |harness| interpreter.attach_harness(harness))?,
        };
        let find_locations = || self.signature.get_rtl_locations();
        let value = interpreter.call_entry(
            self.function.key(),
            &arguments,
            self.signature.get_result_type(),
            find_locations,
        )?;
        if value.is_some_and(|value| value.undefined != 0) {
            return Err(Stop::uninitialized("the result"));
        }
        let mut text = value.zip(result_type).map(|(value, ty)| format_value(value, ty.to_value_format()));
        if let Some(harness) = &mut interpreter.harness {
            // Addresses differ from pass to pass, so the harness compares what a pointer points to.
            let pointer = value.filter(|_| self.signature.result_type.is_pointer());
            harness.record_return(&mut interpreter.state, pointer)?;
            text = pointer.map(|_| "a pointer".to_owned()).or(text);
        }
        Ok(CallResult { text, value })
    }
}

/// An exit status, an abort and a trap are results too.
fn convert_termination(stop: Stop) -> Result<CallResult, Stop> {
    let Stop::Terminated(termination) = stop else { return Err(stop) };
    Ok(CallResult { text: Some(termination.to_string()), value: None })
}

fn build_command_line(interpreter: &mut Interpreter) -> Result<[PassedValue; 3], Stop> {
    const PROGRAM_NAME: &[u8] = b"a.out\0";
    let state = &mut interpreter.state;
    let pointer_size = u64::from(state.target.data_layout.pointer_bits / 8);
    let name = state.memory.allocate(AllocationKind::Static, "argv[0]", PROGRAM_NAME.len() as u64, 1)?;
    let vector = state.memory.allocate(AllocationKind::Static, "argv", 2 * pointer_size, pointer_size)?;
    state.memory.write_bytes(name, PROGRAM_NAME)?;
    state.memory.store(vector, state.to_pointer(name), AliasClass::Any)?;
    let count = Value::new(1, state.target.data_layout.int_bits);
    let values = [count, state.to_pointer(vector), state.to_pointer(vector + pointer_size)];
    Ok(values.map(|value| PassedValue { value, class: ArgumentClass::Integer { is_signed: false } }))
}

fn parse_value(ty: Scalar, text: &str, subject: &str) -> Result<Value, CallError> {
    let (bits, expected) = match ty.to_value_format() {
        ValueFormat::Float(format) => (float::parse_literal(text, format), "a decimal number".to_owned()),
        _ => (
            parse_integer(ty.width(), text),
            format!("an integer that fits {} bits, in decimal or after 0x", ty.width()),
        ),
    };
    let bits = bits.ok_or_else(|| CallError::Value { text: text.to_owned(), subject: subject.to_owned(), expected })?;
    Ok(Value::new(bits, ty.width()))
}

/// Accepts any signed or unsigned integer that fits the width: `-1` and `0xffffffff` are valid for both 32-bit types.
fn parse_integer(width: u32, text: &str) -> Option<u128> {
    let (is_negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let (digits, radix) = digits.strip_prefix("0x").or(digits.strip_prefix("0X")).map_or((digits, 10), |hex| (hex, 16));
    let magnitude = u128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    match is_negative {
        true => (magnitude <= get_mask(width) / 2 + 1).then(|| magnitude.wrapping_neg()),
        false => (magnitude <= get_mask(width)).then_some(magnitude),
    }
}
