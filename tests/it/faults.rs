//! Plants faults in the sequences of real compilers. Each must be refuted, or be harmless when its function is run.
//! Without a fault, each sequence must be proved.

use std::fs;
use std::path::Path;
use std::process::Command;

use dumpview::findings::{CheckResult, Finding, Kind, UncheckedReason};
use dumpview::session::{Function, Level, PassId, Session};
use itertools::Itertools;
use tempfile::TempDir;

use crate::mutation::{Mutation, list_mutations};
use crate::support::{find_files, get_fixture_path, has_gcc};

const FAULTS_PER_TARGET: usize = 150;

type Specification = fn(u64, u64) -> u64;

/// Each function of `faults.c`, with the width and the number of its parameters, and its result in that width.
const FUNCTIONS: [(&str, u32, usize, Specification); 34] = [
    ("udiv_7", 32, 1, |a, _| a / 7),
    ("udiv_14", 32, 1, |a, _| a / 14),
    ("umod_1000", 32, 1, |a, _| a % 1000),
    ("sdiv_7", 32, 1, |a, _| (a as i32 / 7) as u64),
    ("sdiv_minus_5", 32, 1, |a, _| (a as i32 / -5) as u64),
    ("sdiv_8", 32, 1, |a, _| (a as i32 / 8) as u64),
    ("smod_10", 32, 1, |a, _| (a as i32 % 10) as u64),
    ("smod_16", 32, 1, |a, _| (a as i32 % 16) as u64),
    ("short_div_10", 16, 1, |a, _| a / 10),
    ("byte_mod_3", 8, 1, |a, _| a % 3),
    ("mul_10", 32, 1, |a, _| a * 10),
    ("mul_31", 32, 1, |a, _| a * 31),
    ("wide_div_4", 64, 1, |a, _| (a as i64 / 4) as u64),
    ("wide_div_10", 64, 1, |a, _| a / 10),
    ("wide_mod_10", 64, 1, |a, _| a % 10),
    ("wide_add", 64, 2, u64::wrapping_add),
    ("wide_sub", 64, 2, u64::wrapping_sub),
    ("wide_neg", 64, 1, |a, _| a.wrapping_neg()),
    ("wide_add_5", 64, 1, |a, _| a.wrapping_add(5)),
    ("wide_xor", 64, 2, |a, b| a ^ b),
    ("wide_shl_5", 64, 1, |a, _| a << 5),
    ("wide_sar_40", 64, 1, |a, _| (a as i64 >> 40) as u64),
    ("wide_mul", 64, 2, u64::wrapping_mul),
    ("wide_mul_10", 64, 1, |a, _| a.wrapping_mul(10)),
    ("wide_shl", 64, 2, |a, b| a << (b & 63)),
    ("wide_sar", 64, 2, |a, b| (a as i64 >> (b & 63)) as u64),
    ("wide_below", 64, 2, |a, b| (a < b).into()),
    ("wide_at_most", 64, 2, |a, b| (a as i64 <= b as i64).into()),
    ("wide_equal", 64, 2, |a, b| (a == b).into()),
    ("is_multiple_of_12", 32, 1, |a, _| (a % 12 == 0).into()),
    ("is_multiple_of_7", 32, 1, |a, _| (a as i32 % 7 == 0).into()),
    ("wide_branch", 64, 2, |a, b| if a as i64 > b as i64 { 5 } else { 7 }),
    ("wide_branch_on_constant", 64, 1, |a, _| if a > 0x1_2345_6789 { 5 } else { 7 }),
    ("branch_on_remainder", 32, 1, |a, _| if a % 10 == 3 { 5 } else { 7 }),
];

/// A replacement of some text in the `expand` dump.
struct Fault {
    function_name: &'static str,
    kind: Kind,
    mutation: Mutation,
}

impl Fault {
    fn has_variable_count(&self) -> bool {
        matches!(self.function_name, "wide_shl" | "wide_sar")
    }
}

fn find_expand_pass(function: &Function) -> PassId {
    function.unit().find_pass(Level::Rtl, "expand").unwrap()
}

fn find_checked_findings(session: &Session, function: &Function) -> Vec<Finding> {
    session.detect_findings_of_kinds(function, &[Kind::Division, Kind::Multiply, Kind::Split])
}

/// Lists every fault for the insns of the finding in `function_name`, if `expand` emitted a sequence for it.
fn list_faults(session: &Session, function_name: &'static str) -> Vec<Fault> {
    let function = session.find_function(function_name).unwrap();
    let Some(finding) = find_checked_findings(session, &function).into_iter().next() else { return Vec::new() };
    let is_call = finding.check() == Some(&UncheckedReason::Libcall.into());
    assert!(is_call || finding.check() == Some(&CheckResult::Proved), "{function_name} is correct: {finding:?}");
    let pass = find_expand_pass(&function);
    let sites = finding.sites.iter().filter(|site| !is_call && site.item.pass == pass);
    let mutations = sites.flat_map(|site| list_mutations(&function, pass, site.item.item_id));
    mutations.map(|mutation| Fault { function_name, kind: finding.kind(), mutation }).collect()
}

/// Runs the whole function, and compares it with arithmetic that shares nothing with the check of the finding.
fn assert_harmless(session: &Session, function: &Function, description: &str) {
    let &(_, bits, parameter_count, specification) = FUNCTIONS.iter().find(|row| row.0 == function.name()).unwrap();
    let (mask, mut random) = (u64::MAX >> (64 - bits), fastrand::Rng::with_seed(2));
    let edges = [0, 1, mask, mask - 1, mask >> 1, (mask >> 1) + 1, u32::MAX.into(), 1 << 32];
    let values = edges.into_iter().chain((0..24).map(|_| random.u64(..))).map(|value| value & mask);
    // A comparison or a remainder changes its result only on a few neighboring values.
    let boundaries = [3, 12, 31, 0x1_2345_6789, mask / 12 * 12, mask / 10 * 10 - 7, (mask >> 1) / 7 * 7, mask - 6];
    let neighbors = boundaries.into_iter().flat_map(|value| [value - 1, value, value, value + 1]);
    for (a, b) in values.chain(neighbors.map(|value| value & mask)).collect_vec().into_iter().circular_tuple_windows() {
        let arguments = [a, b][..parameter_count].iter().map(|value| format!("{value:#x}")).collect_vec();
        let results = session.run_function(function, Some(find_expand_pass(function)), &arguments, 1000).unwrap();
        let actual = results.runs[0].execution.format_result().parse::<i128>().ok();
        assert_eq!(actual.map(|it| it as u64 & mask), Some(specification(a, b) & mask), "{description}: {arguments:?}");
    }
}

fn assert_detected(directory: &Path, faults: &[Fault]) {
    let session = Session::open(&[directory]).unwrap();
    for fault in faults {
        let function = session.find_function(fault.function_name).unwrap();
        let description = format!("{:?} in {}", fault.mutation, fault.function_name);
        let findings = find_checked_findings(&session, &function);
        match findings.iter().find(|finding| finding.kind() == fault.kind).and_then(Finding::check) {
            Some(CheckResult::Refuted { .. }) => {}
            Some(CheckResult::Proved | CheckResult::Tested) => assert_harmless(&session, &function, &description),
            // The fault gives a shift a count for which the target does not define the result.
            Some(CheckResult::Unchecked { reason: UncheckedReason::Evaluation(_) }) if fault.has_variable_count() => {}
            other => panic!("{description} gives {other:?}"),
        }
    }
}

fn plant_faults(compiler: &str, flags: &[&str]) {
    if !has_gcc(compiler) {
        return;
    }
    let directory = TempDir::new().unwrap();
    fs::copy(get_fixture_path("findings/faults.c"), directory.path().join("faults.c")).unwrap();
    let mut command = Command::new(compiler);
    command.current_dir(&directory).args(["-O2", "-S", "-fno-pic", "faults.c"]).args(flags);
    assert!(command.args(["-fdump-tree-optimized-lineno", "-fdump-rtl-expand"]).status().unwrap().success());
    let dump_path = &find_files(directory.path(), ".expand")[0];
    let (original, session) = (fs::read_to_string(dump_path).unwrap(), Session::open(&[directory.path()]).unwrap());
    let mut pending = FUNCTIONS.map(|(name, ..)| list_faults(&session, name));
    let (mut random, mut planted_count) = (fastrand::Rng::with_seed(1), 0);
    pending.iter_mut().for_each(|faults| random.shuffle(faults));
    // Each round plants one fault in every function.
    while planted_count < FAULTS_PER_TARGET {
        let faults =
            pending.iter_mut().filter_map(Vec::pop).sorted_by_key(|fault| fault.mutation.range.start).collect_vec();
        assert!(!faults.is_empty(), "{compiler} has only {planted_count} faults");
        let mut text = original.clone();
        faults.iter().rev().for_each(|fault| fault.mutation.apply_to(&mut text));
        fs::write(dump_path, text).unwrap();
        assert_detected(directory.path(), &faults);
        planted_count += faults.len();
    }
}

#[test]
fn x86_64_faults_are_refuted_or_harmless() {
    plant_faults("gcc-12", &[]);
}

#[test]
fn i686_faults_are_refuted_or_harmless() {
    plant_faults("i686-linux-gnu-gcc-12", &[]);
}

#[test]
fn arm_faults_are_refuted_or_harmless() {
    plant_faults("arm-linux-gnueabihf-gcc-12", &["-marm"]);
}

#[test]
fn rv32_faults_are_refuted_or_harmless() {
    plant_faults("riscv64-linux-gnu-gcc-12", &["-march=rv32im", "-mabi=ilp32"]);
}

#[test]
fn aarch64_faults_are_refuted_or_harmless() {
    plant_faults("aarch64-linux-gnu-gcc-12", &[]);
}
