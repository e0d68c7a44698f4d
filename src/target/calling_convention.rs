//! Where a call passes scalar arguments and results.

/// Registers are given by GCC's numbers.
#[derive(Debug)]
pub struct CallingConvention {
    /// In the order of allocation. A value of several words takes consecutive entries.
    pub integer_registers: &'static [u32],
    /// Empty if floating-point values are passed as integers.
    pub float_registers: &'static [u32],
    /// Whether each of `float_registers` holds one word, so that a wider value takes an aligned group.
    pub has_word_float_registers: bool,
    /// Whether options choose between `float_registers` and passing as integers.
    pub has_soft_float_variant: bool,
    /// The widest floating-point value that goes in `float_registers`, and in `float_result`. Zero if the rules for
    /// floating-point values are not described.
    pub max_float_bits: u32,
    /// Whether a floating-point value takes integer registers once `float_registers` are exhausted.
    pub spills_floats_to_integer_registers: bool,
    pub variadic_arguments: VariadicArguments,
    /// The register in which a variadic call passes an upper bound on the number of `float_registers` that it uses.
    pub float_count_register: Option<u32>,
    /// Which values of two words start in an even entry of `integer_registers`.
    pub register_pairs: PairAlignment,
    /// Whether a value may be split between the last register and the stack.
    pub splits_arguments: bool,
    /// Whether a value that goes on the stack leaves the remaining registers to later ones.
    pub fills_remaining_registers: bool,
    /// A value on the stack is aligned to its size, up to this many bytes.
    pub max_stack_alignment: u32,
    /// The bytes of the stack that are reserved for the arguments in registers.
    pub reserved_stack_bytes: u32,
    /// Whether an integer argument or result that is narrower than a word is extended to one.
    pub extends_integers: bool,
    /// A wider value is passed by reference, or by rules that are not described.
    pub max_value_bits: u32,
    /// The first register of an integer result. `None` if the convention is unknown.
    pub integer_result: Option<u32>,
    pub float_result: Option<u32>,
    /// Whether the parts of a complex result are in the first `float_registers`.
    pub returns_complex_in_float_registers: bool,
    /// The register of a result in the 80-bit format.
    pub extended_result: Option<u32>,
    /// The general registers that a callee preserves, besides the stack pointer.
    pub preserved_registers: &'static [u32],
    /// The general registers that a callee may change.
    pub clobbered_registers: &'static [u32],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariadicArguments {
    LikeNamed,
    AsIntegers,
    OnStack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PairAlignment {
    Never,
    Variadic,
    Always,
}

impl CallingConvention {
    pub(super) const DEFAULT: CallingConvention = CallingConvention {
        integer_registers: &[],
        float_registers: &[],
        has_word_float_registers: false,
        has_soft_float_variant: false,
        max_float_bits: 64,
        spills_floats_to_integer_registers: false,
        variadic_arguments: VariadicArguments::LikeNamed,
        float_count_register: None,
        register_pairs: PairAlignment::Never,
        splits_arguments: false,
        fills_remaining_registers: false,
        max_stack_alignment: 16,
        reserved_stack_bytes: 0,
        extends_integers: true,
        max_value_bits: 128,
        integer_result: None,
        float_result: None,
        returns_complex_in_float_registers: false,
        extended_result: None,
        preserved_registers: &[],
        clobbered_registers: &[],
    };
}
