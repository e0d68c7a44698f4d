//! The families of processors that dumpview knows. Any other target works, without these facts.

mod aarch64;
mod ark32;
mod arm;
mod avr;
mod h8300;
mod m68k;
mod mips;
mod openrisc;
mod powerpc;
mod riscv;
mod superh;
mod x86;

use super::architecture::Architecture;

static FAMILIES: [&Architecture; 12] = [
    &x86::FAMILY,
    &arm::FAMILY,
    &aarch64::FAMILY,
    &riscv::FAMILY,
    &powerpc::FAMILY,
    &mips::FAMILY,
    &m68k::FAMILY,
    &superh::FAMILY,
    &openrisc::FAMILY,
    &avr::FAMILY,
    &h8300::FAMILY,
    &ark32::FAMILY,
];

/// The family of a target triplet such as `i686-linux-gnu`.
pub fn find_by_triplet(triplet: &str) -> Option<&'static Architecture> {
    FAMILIES.into_iter().find(|family| family.triplet_prefixes.iter().any(|prefix| triplet.starts_with(prefix)))
}

/// The family of some RTL, given a test for whether it uses a register of some number and name.
pub fn find_by_registers(has_register: impl Fn(u32, &str) -> bool) -> Option<&'static Architecture> {
    FAMILIES
        .into_iter()
        .find(|family| family.distinctive_registers.iter().any(|&(number, name)| has_register(number, name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triplet_selects_its_family() {
        let get_stack_pointer = |triplet| find_by_triplet(triplet).and_then(|family| family.frame.stack_pointer);
        let triplets = ["arm-none-eabi", "arm64-apple-darwin", "x86_64-w64-mingw32", "xtensa-esp32-elf"];
        assert_eq!(triplets.map(get_stack_pointer), [Some(13), Some(31), Some(7), None]);
    }
}
