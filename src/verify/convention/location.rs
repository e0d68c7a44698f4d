//! The registers or stack slots that hold one argument or result.

use crate::lir::rtl::get_machine_register;
use crate::lir::{ArgumentClass, FloatFormat, MachineRegister};
use crate::syntax::rtl::Register;
use crate::target::WordLayout;

#[derive(Clone, Debug)]
pub struct Location {
    /// Each with its width, least significant first. A narrower integer is extended to fill them.
    pub cells: Vec<(Cell, u32)>,
    /// Whether it is a register that holds every floating-point value in the 80-bit format.
    pub is_float_stack: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Cell {
    Register(MachineRegister),
    Memory(u64),
}

impl Location {
    /// `words` are in memory order.
    pub fn from_words(mut words: Vec<Cell>, layout: WordLayout) -> Location {
        if layout.big_endian {
            words.reverse();
        }
        Location { cells: words.into_iter().map(|word| (word, layout.word_bits)).collect(), is_float_stack: false }
    }

    /// Consecutive registers of one word each.
    pub fn from_first_word(number: u32, width: u32, layout: WordLayout) -> Location {
        let numbers = number..number + width.div_ceil(layout.word_bits);
        Location::from_words(numbers.map(|number| Cell::Register(get_machine_register(number, 0))).collect(), layout)
    }

    pub fn from_wide_register(number: u32) -> Location {
        let cells = [0, 1].map(|index| (Cell::Register(get_machine_register(number, index)), 64));
        Location { cells: cells.into(), is_float_stack: false }
    }

    pub fn from_float_stack(number: u32) -> Location {
        let cell = (Cell::Register(get_machine_register(number, 0)), FloatFormat::Extended.width());
        Location { cells: vec![cell], is_float_stack: true }
    }

    pub fn from_memory(address: u64, width: u32) -> Location {
        Location { cells: vec![(Cell::Memory(address), width)], is_float_stack: false }
    }

    pub fn from_register(register: &Register, width: u32, layout: WordLayout) -> Location {
        let registers = &layout.get_family().registers;
        match register.number {
            number if registers.float_stack.contains(&number) => Location::from_float_stack(number),
            number if (registers.is_wide)(register) => Location::from_wide_register(number),
            number => Location::from_first_word(number, width, layout),
        }
    }

    /// Yields each cell with its bit offset in the value and its width.
    pub fn iter_fields(&self) -> impl Iterator<Item = (Cell, u32, u32)> {
        self.cells.iter().scan(0, |end, &(cell, width)| Some((cell, std::mem::replace(end, *end + width), width)))
    }
}

/// A target that keeps 32-bit values sign-extended does so for unsigned ones too.
pub fn extends_with_sign(class: ArgumentClass, width: u32, layout: WordLayout) -> bool {
    class == ArgumentClass::Integer { is_signed: true }
        || layout.get_family().registers.word_extension.is_some_and(|extension| extension.is_signed(width))
}
