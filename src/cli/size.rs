//! `size`: each function's code and stack frame, what grew since another build, and the limit on frames.

use std::collections::VecDeque;
use std::iter;

use anyhow::{Result, bail};
use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashMap;

use super::args::SizeArgs;
use super::invocation::Invocation;
use super::status::CommandStatus;
use crate::findings::{Kind, list_required_dumps};
use crate::report::{self, Decision, Output, SizeRecord};
use crate::session::{
    FrameKind, Function, FunctionSize, Query, Session, Unit, map_ordered, measure_functions, run_in_cache_scope,
};
use crate::syntax::asm_lexer::strip_symbol_number;

/// The kinds of finding that `--against` lists as causes.
const CAUSE_KINDS: [Kind; 3] = [Kind::Libcall, Kind::Loop, Kind::Inline];

/// Returns the unit and the symbol by which a function is paired with one of another build.
type PairingRule = fn(&SizeRecord) -> (&str, &str);

pub fn run_size(args: &SizeArgs, out: &mut Output) -> Result<CommandStatus> {
    let has_causes = args.against.is_some();
    let kinds: &[Kind] = if has_causes { &CAUSE_KINDS } else { &[] };
    let baseline_input = args.against.as_ref().map(|path| args.input.with_path(path));
    let build_invocation = |input| {
        Invocation::new(input, &("size", has_causes, &args.function), Query::Sizes(kinds.to_vec()))
            .with_batch(args.batch)
            .with_function(&args.function)
    };
    let measure = |session: &Session, _: &mut Output| {
        Ok(measure_symbols(session, &select_symbols(session, args.function.as_deref())?, has_causes))
    };
    build_invocation(&args.input).run_with_conclusion(out, measure, |records, failed_units, out| {
        let Some(baseline_input) = &baseline_input else {
            report::print_sizes(out, &records, args.json)?;
            return Ok(check_sizes(args, &records, out));
        };
        build_invocation(baseline_input).run_with_conclusion(out, measure, |baseline, failed_baseline_units, out| {
            // The functions of a unit that failed would appear as added or removed.
            let is_comparable = |it: &&SizeRecord| !failed_units.iter().chain(failed_baseline_units).contains(&it.unit);
            let [current, baseline] = [&records, &baseline].map(|it| it.iter().filter(is_comparable).collect_vec());
            report::print_size_changes(out, &pair_records(current, baseline), args.json)?;
            Ok(check_sizes(args, &records, out))
        })
    })
}

fn check_sizes(args: &SizeArgs, records: &[SizeRecord], out: &mut Output) -> CommandStatus {
    if !args.json {
        explain_unknown_sizes(records, out);
    }
    args.max_stack.map_or(CommandStatus::Success, |limit| check_stack_limit(records, limit, out))
}

/// The symbols of every function, or those of the function `name` with its clones and its cold part.
fn select_symbols<'s>(session: &'s Session, name: Option<&str>) -> Result<Vec<(&'s Unit, FunctionSize)>> {
    let function = name.map(|name| session.find_function(name)).transpose()?;
    let units = session.units().iter().filter(|&unit| function.as_ref().is_none_or(|it| it.unit() == unit));
    let mut sizes =
        units.flat_map(|unit| measure_functions(unit).into_iter().map(move |size| (unit, size))).collect_vec();
    if let Some(function) = function {
        let is_own_symbol = |symbol: &str| {
            symbol.strip_prefix(function.key()).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
        };
        let is_own_code = |code: &Function| iter::successors(Some(code.clone()), Function::parent).contains(&function);
        sizes.retain(|(_, size)| is_own_symbol(&size.symbol) || size.function.as_ref().is_some_and(is_own_code));
        if sizes.is_empty() {
            bail!("{} has no code of its own: it was inlined or removed\nName one of its callers.", function.name());
        }
    }
    Ok(sizes)
}

fn measure_symbols(session: &Session, sizes: &[(&Unit, FunctionSize)], has_causes: bool) -> Vec<SizeRecord> {
    let has_dumps = |unit: &Unit| {
        let mut requirements = CAUSE_KINDS.into_iter().flat_map(list_required_dumps);
        unit.manifest().is_some() || requirements.all(|dumps| dumps.is_met_by(unit))
    };
    let list_decisions = |size: &FunctionSize| {
        let findings = size.function.as_ref().map_or_default(|it| session.detect_findings_of_kinds(it, &CAUSE_KINDS));
        findings.iter().filter_map(Decision::from_finding).collect()
    };
    let build_record = |(unit, size): &(&Unit, FunctionSize)| {
        run_in_cache_scope(|| {
            SizeRecord::new(unit, size, (has_causes && has_dumps(unit)).then(|| list_decisions(size)))
        })
    };
    let mut records = Vec::new();
    let Ok(()) = map_ordered(sizes, build_record, |record| {
        records.push(record);
        Ok::<(), std::convert::Infallible>(())
    });
    records
}

/// Pairs by unit and symbol. The rest are paired without a clone's number, and then without the unit, which may have
/// been renamed.
fn pair_records<'a>(
    mut current: Vec<&'a SizeRecord>,
    mut baseline: Vec<&'a SizeRecord>,
) -> Vec<EitherOrBoth<&'a SizeRecord>> {
    fn get_stem(record: &SizeRecord) -> &str {
        strip_symbol_number(&record.symbol).unwrap_or(&record.symbol)
    }
    let rules: [PairingRule; 3] = [|it| (&it.unit, &it.symbol), |it| (&it.unit, get_stem(it)), |it| ("", get_stem(it))];
    let mut pairs = Vec::new();
    for get_key in rules {
        let groups = (0..baseline.len()).into_group_map_by(|&index| get_key(baseline[index])).into_iter();
        let mut candidates: FxHashMap<_, VecDeque<usize>> = groups.map(|(key, it)| (key, it.into())).collect();
        current.retain(|record| {
            let index = candidates.get_mut(&get_key(record)).and_then(VecDeque::pop_front);
            pairs.extend(index.map(|index| EitherOrBoth::Both(*record, baseline[index])));
            index.is_none()
        });
        baseline = candidates.into_values().flatten().sorted().map(|index| baseline[index]).collect();
    }
    let unpaired = current.into_iter().map(EitherOrBoth::Left).chain(baseline.into_iter().map(EitherOrBoth::Right));
    pairs.into_iter().chain(unpaired).collect()
}

fn explain_unknown_sizes(records: &[SizeRecord], out: &mut Output) {
    if records.iter().any(|record| record.code_bytes.is_none()) {
        out.print_message("some code sizes are unknown: they need a real GCC (--cc) with its assembler, or an ELF object file beside the dumps");
    }
    if records.iter().any(|record| record.stack_bytes.is_none() && !record.is_fragment) {
        out.print_message("some stack frames are unknown: they need a real GCC (--cc), or the output of -fstack-usage beside the dumps");
    }
}

/// A frame that `alloca` or a variable-length array extends exceeds every limit.
fn check_stack_limit(records: &[SizeRecord], limit: u64, out: &mut Output) -> CommandStatus {
    let (mut has_violation, mut unknown_count) = (false, 0);
    for record in records.iter().filter(|record| !record.is_fragment) {
        let size = match (record.stack_bytes, record.prologue_bytes) {
            (Some(bytes), _) if record.stack_kind == Some(FrameKind::Dynamic) => {
                format!("{bytes} bytes and an unbounded allocation")
            }
            (Some(bytes), _) if bytes > limit => format!("{bytes} bytes"),
            (None, Some(bytes)) if bytes > limit => format!("at least {bytes} bytes"),
            (stack_bytes, _) => {
                unknown_count += usize::from(stack_bytes.is_none());
                continue;
            }
        };
        has_violation = true;
        out.print_message(&format!(
            "{}: {} has a stack frame of {size} [--max-stack {limit}]",
            record.unit, record.label
        ));
    }
    if has_violation || unknown_count == 0 {
        return CommandStatus::from_failure(has_violation);
    }
    out.print_message(&format!("cannot check `--max-stack {limit}`: stack frames that are unknown: {unknown_count}"));
    CommandStatus::Incomplete
}
