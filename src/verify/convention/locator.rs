//! Applies the target's calling convention to one call.

use super::location::{Cell, Location};
use crate::lir::rtl::get_machine_register;
use crate::lir::{ArgumentClass, FloatFormat};
use crate::target::{CallingConvention, PairAlignment, VariadicArguments, WordLayout};
use crate::verify::machine::Stop;

/// Assigns locations to the arguments of one call, from left to right.
pub struct ArgumentLocator {
    layout: WordLayout,
    convention: &'static CallingConvention,
    integer_index: usize,
    float_index: usize,
    stack_address: u64,
    uses_float_registers: bool,
    is_variadic: bool,
}

/// Returns where a result goes, and then where it goes with soft float if options allow that.
pub fn locate_result(layout: WordLayout, class: ArgumentClass, width: u32) -> Result<Vec<Location>, Stop> {
    let convention = layout.get_calling_convention();
    let integer_result = convention.integer_result.filter(|_| width <= convention.max_value_bits);
    let as_integer = integer_result.map(|number| Location::from_first_word(number, width, layout));
    let locations: Vec<Location> = match (class, convention.float_result) {
        (ArgumentClass::Aggregate { .. }, _) => {
            return Err(Stop::unsupported("a library function that returns an aggregate to RTL"));
        }
        (ArgumentClass::Float(FloatFormat::Extended), _) => {
            convention.extended_result.map(Location::from_float_stack).into_iter().collect()
        }
        (ArgumentClass::Float(_), Some(number)) if width <= convention.max_float_bits => {
            let soft_variant = as_integer.filter(|_| convention.has_soft_float_variant);
            [locate_float_register(layout, number, width)].into_iter().chain(soft_variant).collect()
        }
        _ => as_integer.into_iter().collect(),
    };
    if locations.is_empty() { Err(describe_unknown_convention()) } else { Ok(locations) }
}

fn locate_float_register(layout: WordLayout, number: u32, width: u32) -> Location {
    match layout.get_calling_convention().has_word_float_registers {
        _ if layout.get_family().registers.float_stack.contains(&number) => Location::from_float_stack(number),
        true => Location::from_first_word(number, width, layout),
        false => Location::from_wide_register(number),
    }
}

fn describe_unknown_convention() -> Stop {
    Stop::unsupported("the target's calling convention for this type")
}

impl ArgumentLocator {
    /// `stack` is the stack pointer at the call. `has_float_flag` is whether `FLOAT_ARGUMENTS_FLAG` is set.
    pub fn new(layout: WordLayout, stack: u64, has_float_flag: bool) -> ArgumentLocator {
        let convention = layout.get_calling_convention();
        ArgumentLocator {
            layout,
            convention,
            integer_index: 0,
            float_index: 0,
            stack_address: stack
                .wrapping_add((layout.get_family().frame.outgoing_offset + convention.reserved_stack_bytes).into()),
            uses_float_registers: !convention.has_soft_float_variant || has_float_flag,
            is_variadic: false,
        }
    }

    pub fn begin_variadic_arguments(&mut self) {
        self.is_variadic = true;
    }

    /// Returns the locations of the real and the imaginary part.
    pub fn locate_complex_result(&mut self, format: FloatFormat) -> Result<[Location; 2], Stop> {
        let is_in_registers =
            self.convention.returns_complex_in_float_registers && self.uses_float_registers && format.width() <= 64;
        self.float_index = 0;
        is_in_registers
            .then(|| [(); 2].map(|()| self.take_float_register(format.width())))
            .ok_or_else(describe_unknown_convention)
    }

    pub fn locate_argument(&mut self, class: ArgumentClass, width: u32) -> Result<Location, Stop> {
        let convention = self.convention;
        let rule = if self.is_variadic { convention.variadic_arguments } else { VariadicArguments::LikeNamed };
        match class {
            ArgumentClass::Aggregate { .. } => {
                Err(Stop::unsupported("an aggregate that RTL passes to a library function"))
            }
            ArgumentClass::Float(FloatFormat::Extended) => Ok(self.take_stack_slot(width)),
            _ if convention.integer_result.is_none() || width > convention.max_value_bits => {
                Err(describe_unknown_convention())
            }
            ArgumentClass::Float(_) if convention.max_float_bits == 0 => Err(describe_unknown_convention()),
            _ if rule == VariadicArguments::OnStack => Ok(self.take_stack_slot(width)),
            ArgumentClass::Float(_)
                if rule == VariadicArguments::LikeNamed
                    && self.uses_float_registers
                    && !convention.float_registers.is_empty()
                    && width <= convention.max_float_bits =>
            {
                Ok(self.take_float_register(width))
            }
            _ => Ok(self.take_integer_registers(width)),
        }
    }

    fn take_float_register(&mut self, width: u32) -> Location {
        let count =
            if self.convention.has_word_float_registers { width.div_ceil(self.layout.word_bits) as usize } else { 1 };
        let index = self.float_index.next_multiple_of(count);
        self.float_index = index + count;
        match self.convention.float_registers.get(index) {
            Some(&number) => locate_float_register(self.layout, number, width),
            None if self.convention.spills_floats_to_integer_registers => self.take_integer_registers(width),
            None => self.take_stack_slot(width),
        }
    }

    fn take_integer_registers(&mut self, width: u32) -> Location {
        let (convention, word_bits) = (self.convention, self.layout.word_bits);
        let count = width.div_ceil(word_bits) as usize;
        let is_aligned = match convention.register_pairs {
            PairAlignment::Never => false,
            PairAlignment::Variadic => self.is_variadic,
            PairAlignment::Always => true,
        };
        let index = self.integer_index.next_multiple_of(if is_aligned { count.min(2) } else { 1 });
        let available = convention.integer_registers.get(index..).unwrap_or_default();
        let fits = available.len() >= count || convention.splits_arguments && !available.is_empty();
        if fits || !convention.fills_remaining_registers {
            self.integer_index = index + count;
        }
        if !fits {
            return self.take_stack_slot(width);
        }
        let locate_word = |index| match available.get(index) {
            Some(&number) => Cell::Register(get_machine_register(number, 0)),
            None => Cell::Memory(self.take_stack_bytes(word_bits)),
        };
        Location::from_words((0..count).map(locate_word).collect(), self.layout)
    }

    fn take_stack_slot(&mut self, width: u32) -> Location {
        let width =
            if self.convention.extends_integers { width.max(self.layout.word_bits) } else { width.next_multiple_of(8) };
        Location::from_memory(self.take_stack_bytes(width), width)
    }

    fn take_stack_bytes(&mut self, width: u32) -> u64 {
        let size = width.next_multiple_of(self.layout.word_bits) / 8;
        let alignment = size.next_power_of_two().min(self.convention.max_stack_alignment);
        let address = self.stack_address.wrapping_add(u64::from(alignment) - 1) & !(u64::from(alignment) - 1);
        self.stack_address = address.wrapping_add(size.into());
        address
    }
}
