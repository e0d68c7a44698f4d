//! Plants faults in the RTL of generated functions. None that changes a result may be proved.

use std::fs;
use std::process::Command;

use dumpview::session::{Function, Level, Session, Verdict, VerifyRequest};
use fastrand::Rng;
use itertools::Itertools;
use rayon::prelude::*;
use tempfile::TempDir;

use super::generator::generate_functions;
use super::{COMPILERS, get_program_name, read_count};
use crate::mutation::list_mutations;
use crate::support::{find_files, has_gcc};

const FUNCTION_COUNT: usize = 10;
const PASSES: [&str; 5] = ["expand", "combine", "reload", "pro_and_epilogue", "final"];
const STEP_LIMIT: u64 = 10_000;

/// Whether the interpreter, which shares no logic with the prover, finds a defined input for which a pass gives another result.
fn changes_result(function: &Function, source: &str, random: &mut Rng) -> bool {
    let parameter_count = source.lines().next().unwrap().split(',').count();
    let widths = source.split(['(', ',']).skip(1).take(parameter_count).map(|declaration| {
        [("char", 8), ("short", 16), ("long", 64)]
            .iter()
            .find(|(name, _)| declaration.split(')').next().unwrap().contains(name))
            .map_or(32, |it| it.1)
    });
    let widths = widths.collect_vec();
    (0..100).any(|_| {
        let arguments = widths
            .iter()
            .map(|width| ((random.i64(..) >> random.u32(..64)) as u64 & u64::MAX >> (64 - width)).to_string())
            .collect_vec();
        matches!(verify_call(function, &arguments), Verdict::Refuted { .. })
    })
}

fn verify_call(function: &Function, arguments: &[String]) -> Verdict {
    let request = VerifyRequest { arguments, expected_result: None, step_limit: STEP_LIMIT, is_whole_unit: false };
    Session::verify_function(function, &request, &|| false).unwrap().verdict
}

/// Returns the number of faults that were refuted, and of those that were not although they change a result.
fn plant_faults(compiler: &str, seed: u64) -> (usize, usize) {
    let (directory, sources, mut random) =
        (TempDir::new().unwrap(), generate_functions(seed, FUNCTION_COUNT), Rng::with_seed(seed));
    fs::write(directory.path().join("a.c"), sources.concat()).unwrap();
    let mut command = Command::new(get_program_name(compiler));
    command.current_dir(&directory).args(compiler.split(' ').skip(1)).args(["-O2", "-fno-ipa-icf", "-w", "-S", "a.c"]);
    command
        .args(["gimple", "ssa"].map(|pass| format!("-fdump-tree-{pass}")))
        .args(PASSES.map(|pass| format!("-fdump-rtl-{pass}-blocks")));
    assert!(command.status().unwrap().success());
    let (pass_name, session) = (PASSES[seed as usize % PASSES.len()], Session::open(&[directory.path()]).unwrap());
    let find_function = |session: &Session, index| session.find_function(&format!("f{index}")).unwrap();
    let pass = find_function(&session, 0).unit().find_pass(Level::Rtl, pass_name).unwrap();
    let path = &find_files(directory.path(), &format!(".{pass_name}"))[0];
    let mut text = fs::read_to_string(path).unwrap();
    let choose_mutation = |index| {
        let function = find_function(&session, index);
        let item_ids = 0..function.get_dump(pass).unwrap().items.len();
        random.choice(item_ids.flat_map(|item_id| list_mutations(&function, pass, item_id)).collect_vec())
    };
    for mutation in (0..FUNCTION_COUNT).filter_map(choose_mutation).sorted_by_key(|it| it.range.start).rev() {
        mutation.apply_to(&mut text);
    }
    fs::write(path, text).unwrap();
    let (session, mut counts) = (Session::open(&[directory.path()]).unwrap(), (0, 0));
    for (index, source) in sources.iter().enumerate() {
        let function = find_function(&session, index);
        match verify_call(&function, &[]) {
            Verdict::Refuted { culprit, .. } => {
                assert_eq!(culprit.pass, pass, "f{index} of seed {seed} with {compiler}");
                counts.0 += 1;
            }
            verdict if changes_result(&function, source, &mut random) => {
                assert!(!matches!(verdict, Verdict::Proved), "f{index} of seed {seed} with {compiler}");
                counts.1 += 1;
            }
            _ => {}
        }
    }
    counts
}

/// `FAULT_ROUNDS=140` gives the figure in the manual.
#[test]
fn no_planted_fault_that_changes_a_result_is_proved() {
    let rounds = (0..read_count("FAULT_ROUNDS", 5) as u64).zip(COMPILERS.into_iter().cycle());
    let rounds = rounds.filter(|(_, compiler)| has_gcc(get_program_name(compiler))).collect_vec();
    let (refuted, missed): (Vec<_>, Vec<_>) =
        rounds.par_iter().map(|&(seed, compiler)| plant_faults(compiler, seed)).unzip();
    let [refuted_count, missed_count] = [refuted, missed].map(|counts| counts.iter().sum::<usize>());
    println!(
        "of {} faults, {refuted_count} are refuted; {missed_count} others change a result",
        FUNCTION_COUNT * rounds.len()
    );
    assert!(2 * refuted_count >= FUNCTION_COUNT * rounds.len() && 10 * missed_count <= refuted_count);
}
