//! What a library function can do, whether GIMPLE or RTL called it.

use rustc_hash::FxHashMap;

use super::random::RandomGenerator;
use crate::lir::gimple::Scalar;
use crate::lir::{AliasClass, ArgumentClass, FloatFormat, Value, sign_extend};
use crate::target::DataLayout;
use crate::verify::machine::{AllocationKind, MachineState, Memory, PassedValue, Stop};

/// A bulk operation on memory counts as one step for this many bytes.
const BYTES_PER_STEP: u64 = 16;
pub(super) const SIGNED: ArgumentClass = ArgumentClass::Integer { is_signed: true };
pub(super) const UNSIGNED: ArgumentClass = ArgumentClass::Integer { is_signed: false };

/// What the library remembers between calls.
#[derive(Default)]
pub struct LibraryState {
    pub(super) random: RandomGenerator,
    /// How far `time` and `clock` have advanced.
    pub(super) elapsed_seconds: i128,
    pub(super) elapsed_ticks: i128,
    /// Where `strtok` continues.
    pub(super) next_token: u64,
    /// The addresses of the functions that `atexit` has registered.
    pub exit_handlers: Vec<u64>,
    /// The addresses of the library's own variables, which are allocated on first use.
    pub(super) variables: FxHashMap<&'static str, u64>,
}

pub trait ShimCall {
    fn state(&mut self) -> &mut MachineState;

    fn library(&mut self) -> &mut LibraryState;

    /// Reads the next argument. For an aggregate, `width` is that of a pointer and the result is its address.
    fn read_argument(&mut self, class: ArgumentClass, width: u32) -> Result<Value, Stop>;

    /// The class in which GIMPLE passes the next argument. RTL does not state it.
    fn peek_argument_class(&self) -> Option<ArgumentClass>;

    /// Declares that the remaining arguments are variadic, which some calling conventions pass differently.
    fn begin_variadic_arguments(&mut self);

    fn write_result(&mut self, result: PassedValue) -> Result<(), Stop>;

    /// `parts` are the real and the imaginary one.
    fn write_complex_result(&mut self, format: FloatFormat, parts: [Value; 2]) -> Result<(), Stop>;

    /// Calls the program's function at `address`, and returns its result as an `int`.
    fn call_function(&mut self, address: u64, arguments: &[PassedValue]) -> Result<Value, Stop>;

    /// Returns an identifier of the present call, for [`Self::resume_call`].
    fn save_call(&mut self) -> u32;

    /// Unwinds to a saved call, which becomes the present one: [`Self::write_result`] then gives its result.
    fn resume_call(&mut self, id: u32) -> Result<(), Stop>;
}

/// The result of a library function, by its C type.
pub(super) enum Returned {
    Void,
    Int(i64),
    /// A pointer or a `size_t`.
    Pointer(u64),
    Passed(ArgumentClass, Value),
}

pub(super) type ShimResult = Result<Returned, Stop>;
pub(super) type PlainRoutine = fn(&mut dyn ShimCall) -> ShimResult;
/// A member of a family of functions, which differ in type or operation.
pub(super) type Routine = Box<dyn Fn(&mut dyn ShimCall) -> ShimResult>;

/// Wraps a closure as the result of a lookup.
pub(super) fn found(routine: impl Fn(&mut dyn ShimCall) -> ShimResult + 'static) -> Option<Routine> {
    Some(Box::new(routine))
}

pub(super) fn require_defined(value: Value) -> Result<u128, Stop> {
    value.to_defined().ok_or_else(|| Stop::uninitialized("a library call"))
}

/// Allocates a variable of the library with an initial `value`.
pub(super) fn allocate_variable(state: &mut MachineState, name: &str, value: Value) -> Result<u64, Stop> {
    let address = state.memory.allocate(AllocationKind::Static, name, (value.width / 8).into(), 16)?;
    state.memory.store(address, value, AliasClass::Any).map(|()| address)
}

impl Returned {
    pub fn from_float(bits: u128, format: FloatFormat) -> Returned {
        Returned::Passed(ArgumentClass::Float(format), Value::new(bits, format.width()))
    }

    pub fn from_integer(value: i128, width: u32) -> Returned {
        Returned::Passed(SIGNED, Value::new(value as u128, width))
    }
}

impl dyn ShimCall + '_ {
    pub(super) fn memory(&mut self) -> &mut Memory {
        &mut self.state().memory
    }

    pub(super) fn data_layout(&mut self) -> DataLayout {
        self.state().target.data_layout
    }

    pub(super) fn finish(&mut self, returned: Returned) -> Result<(), Stop> {
        let (class, value) = match returned {
            Returned::Void => return Ok(()),
            Returned::Int(value) => (SIGNED, Value::new(value as u128, self.data_layout().int_bits)),
            Returned::Pointer(address) => (UNSIGNED, self.state().to_pointer(address)),
            Returned::Passed(class, value) => (class, value),
        };
        self.write_result(PassedValue { value, class })
    }

    pub(super) fn read_signed(&mut self, width: u32) -> Result<i128, Stop> {
        Ok(sign_extend(require_defined(self.read_argument(SIGNED, width)?)?, width))
    }

    pub(super) fn read_int(&mut self) -> Result<i64, Stop> {
        let width = self.data_layout().int_bits;
        Ok(self.read_signed(width)? as i64)
    }

    /// Reads a pointer or a `size_t`.
    pub(super) fn read_pointer(&mut self) -> Result<u64, Stop> {
        let width = self.data_layout().pointer_bits;
        Ok(require_defined(self.read_argument(UNSIGNED, width)?)? as u64)
    }

    pub(super) fn read_pointers<const N: usize>(&mut self) -> Result<[u64; N], Stop> {
        let mut pointers = [0; N];
        for pointer in &mut pointers {
            *pointer = self.read_pointer()?;
        }
        Ok(pointers)
    }

    pub(super) fn read_float(&mut self, format: FloatFormat) -> Result<Value, Stop> {
        self.read_argument(ArgumentClass::Float(format), format.width())
    }

    /// Reads an argument that points to a string, and returns the string without its terminator.
    pub(super) fn read_string(&mut self) -> Result<Vec<u8>, Stop> {
        let address = self.read_pointer()?;
        self.load_string(address, u64::MAX)
    }

    pub(super) fn load_byte(&mut self, address: u64) -> Result<u8, Stop> {
        match self.memory().try_load::<1>(address) {
            Some((byte, 0)) => Ok(byte as u8),
            _ => Ok(self.load_integer(address, 8)? as u8),
        }
    }

    pub(super) fn load_integer(&mut self, address: u64, width: u32) -> Result<u128, Stop> {
        require_defined(self.memory().load(address, width, AliasClass::Any)?)
    }

    pub(super) fn store_integer(&mut self, address: u64, bits: u128, width: u32) -> Result<(), Stop> {
        self.memory().store(address, Value::new(bits, width), AliasClass::Any)
    }

    pub(super) fn store_pointer(&mut self, address: u64, pointer: u64) -> Result<(), Stop> {
        let width = self.data_layout().pointer_bits;
        self.store_integer(address, pointer.into(), width)
    }

    /// Returns the index of the first of `limit` bytes at `address` that `is_match` accepts. It reads no later byte.
    pub(super) fn find_byte(
        &mut self,
        address: u64,
        limit: u64,
        mut is_match: impl FnMut(u8) -> bool,
    ) -> Result<Option<u64>, Stop> {
        let mut index = 0;
        while index < limit && !is_match(self.load_byte(address.wrapping_add(index))?) {
            index += 1;
        }
        self.count_steps(index);
        Ok((index < limit).then_some(index))
    }

    /// Returns the length of the string at `address`, or `limit` if that is less.
    pub(super) fn measure_string(&mut self, address: u64, limit: u64) -> Result<u64, Stop> {
        Ok(self.find_byte(address, limit, |byte| byte == 0)?.unwrap_or(limit))
    }

    pub(super) fn load_string(&mut self, address: u64, limit: u64) -> Result<Vec<u8>, Stop> {
        let length = self.measure_string(address, limit)?;
        self.memory().read_bytes(address, length)
    }

    /// Writes `text` and a terminator.
    pub(super) fn store_string(&mut self, address: u64, text: &[u8]) -> Result<(), Stop> {
        self.memory().write_bytes(address, &[text, &[0]].concat())
    }

    /// Counts work on `byte_count` bytes against the step limit, which the caller's next branch enforces.
    pub(super) fn count_steps(&mut self, byte_count: u64) {
        let steps = &mut self.state().remaining_steps;
        *steps = steps.saturating_sub(byte_count / BYTES_PER_STEP);
    }

    /// Returns the address of the library's variable `name`, which `allocate` creates on first use.
    pub(super) fn get_variable(
        &mut self,
        name: &'static str,
        allocate: impl FnOnce(&mut MachineState) -> Result<u64, Stop>,
    ) -> Result<u64, Stop> {
        if let Some(&address) = self.library().variables.get(name) {
            return Ok(address);
        }
        let address = allocate(self.state())?;
        self.library().variables.insert(name, address);
        Ok(address)
    }

    pub(super) fn locate_errno(&mut self) -> Result<u64, Stop> {
        let zero = Value::new(0, self.data_layout().int_bits);
        self.get_variable("errno", |state| allocate_variable(state, "errno", zero))
    }

    pub(super) fn get_long_double_format(&mut self) -> Result<FloatFormat, Stop> {
        let format = Scalar::find_long_double(&self.state().target).and_then(|scalar| scalar.as_format());
        format.ok_or_else(|| Stop::unsupported("the target's `long double`"))
    }
}
