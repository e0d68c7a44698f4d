//! The `diff` command.

use std::io;

use anyhow::{Result, anyhow, bail};
use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::sources::is_source;
use super::{CommandStatus, args, progress};
use crate::driver::Project;
use crate::report::{self, BuildNames, DiffPrinter, Difference, DifferenceFormat, Output, compute_column_width};
use crate::session::render::DisplayOptions;
use crate::session::{
    ComparisonResult, Divergence, DumpFormat, Function, LookupError, PassComparison, PassId, Session, Unit, map_ordered,
};

type FunctionPair = EitherOrBoth<Function>;

pub fn run(args: &args::DiffArgs, out: &mut Output) -> Result<CommandStatus> {
    if let Some(path) = [&args.dir_a, &args.dir_b].into_iter().find(|it| is_source(it) || Project::is_database(it)) {
        bail!(
            "diff compares dumps, and does not compile {}\n\
             Run `dumpview compile INPUT -o DIR` for each build, and name the two directories. \
             `dumpview size NEW --against OLD` compares sizes directly.",
            path.display()
        );
    }
    let (left, right) = (Session::open(&[&args.dir_a])?, Session::open(&[&args.dir_b])?);
    let names = [&args.dir_a, &args.dir_b].map(|path| path.to_string_lossy());
    let names = [&*names[0], &*names[1]];
    let pairs = match &args.function {
        Some(name) => vec![find_named_pair(&left, &right, name)?],
        None => progress::run_with_spinner("indexing", || left.pair_functions(&right)),
    };
    let matched = || pairs.iter().filter_map(|pair| pair.as_ref().both());
    let has_common_pass = |(left, right)| Session::compare_passes(left, right).next().is_some();
    if matched().next().is_some() && !matched().any(has_common_pass) {
        bail!("{} and {} have no pass in common\nDump the same passes in both builds.", names[0], names[1]);
    }

    let selected_pass = args.pass.as_deref().map(|name| PassSelector { name, sessions: [&left, &right] });
    if let Some(selector) = &selected_pass {
        selector.check_name(&pairs, names)?;
    }
    let final_results =
        progress::run_with_spinner("comparing", || pairs.par_iter().map(compare_final_code).collect::<Vec<_>>());
    if !args.json {
        report::print_message(&summarize_final_code(&pairs, &final_results));
        let describe_reordering = |(left, right)| selected_pass.as_ref()?.describe_reordering(left, right, names);
        let unit_samples = matched().unique_by(|(left, _)| left.unit().serial());
        unit_samples.filter_map(describe_reordering).take(1).for_each(|message| report::print_message(&message));
    }

    let unit_pairs = if args.function.is_none() { left.pair_units(&right) } else { Vec::new() };
    let shows_unit = left.units().len().max(unit_pairs.len()) > 1;
    let format = DifferenceFormat { is_json: args.json, shows_unit, label_width: 0 };
    let labels = pairs.iter().map(get_either).map(|it| format.qualify_label(it.unit().name(), &it.label()));
    let mut comparison = DiffRun::new(names, DifferenceFormat { label_width: compute_column_width(labels), ..format });
    comparison.compare_functions(&pairs, &final_results, selected_pass.as_ref(), out)?;
    let named_pair = matched().next().filter(|_| args.function.is_some());
    match named_pair {
        // Data exists only in the assembly.
        _ if args.pass.as_ref().is_some_and(|name| name != "asm") => {}
        Some((left, right)) => {
            comparison.compare_outputs(&[EitherOrBoth::Both(left.unit(), right.unit())], Some(left), out)?
        }
        None => comparison.compare_outputs(&unit_pairs, None, out)?,
    }
    if let Some((left, right)) = named_pair.filter(|_| !args.json)
        && let Some(divergence) = find_divergence(left, right, selected_pass.as_ref())
    {
        print_divergent_dumps(left, right, divergence.at, names, out)?;
    }
    out.flush()?;

    left.collect_warnings().iter().chain(&right.collect_warnings()).for_each(|warning| report::print_message(warning));
    let status = comparison.conclude([&left, &right]);
    match &args.function {
        None if !args.json => report::print_message(&comparison.summarize(pairs.len(), args.pass.as_deref())),
        Some(_) if !args.json && status == CommandStatus::Success => {
            let subject = args.pass.as_deref().unwrap_or("every pass that both dumped");
            report::print_message(&format!("the builds agree at {subject}"))
        }
        _ => {}
    }
    Ok(status)
}

fn get_either<T>(pair: &EitherOrBoth<T>) -> &T {
    pair.as_ref().reduce(|left, _| left)
}

fn find_named_pair(left: &Session, right: &Session, name: &str) -> Result<FunctionPair> {
    match (left.find_function(name), right.find_function(name)) {
        (Ok(function), _) => Ok(match right.find_counterpart(&function, left) {
            Some(counterpart) => EitherOrBoth::Both(function, counterpart),
            None => EitherOrBoth::Left(function),
        }),
        (Err(_), Ok(function)) if left.find_matching_functions(name).is_empty() => Ok(EitherOrBoth::Right(function)),
        (Err(error), _) => Err(error.into()),
    }
}

fn compare_final_code(pair: &FunctionPair) -> Option<PassComparison> {
    pair.as_ref().both().and_then(|(left, right)| Session::compare_final_code(left, right))
}

/// Counts only the functions that reach the last dump in either build, because the others were inlined.
fn summarize_final_code(pairs: &[FunctionPair], results: &[Option<PassComparison>]) -> String {
    let outcomes = pairs.iter().zip(results).filter_map(|(pair, result)| match (pair, result) {
        (EitherOrBoth::Both(left, right), Some(result)) if left.byte_count() + right.byte_count() > 0 => {
            Some((result.verdict != ComparisonResult::Same, Some(&left.unit().pass(result.left).name)))
        }
        (EitherOrBoth::Left(only) | EitherOrBoth::Right(only), _) if only.byte_count() > 0 => Some((true, None)),
        _ => None,
    });
    let (differences, pass_names): (Vec<bool>, Vec<_>) = outcomes.unzip();
    let pass = pass_names.into_iter().flatten().all_equal_value().map_or_default(|name| format!(" (at {name})"));
    match (differences.iter().filter(|&&differs| differs).count(), differences.len()) {
        (_, 0) => "there is no final code to compare: the functions were inlined or removed".to_owned(),
        (0, _) => format!("the final code is the same{pass}"),
        (_, 1) => format!("the final code differs{pass}"),
        (count, total) => format!("the final code differs in {count} of {total} emitted functions{pass}"),
    }
}

/// Resolves the value of `--pass` in each unit of both builds.
struct PassSelector<'a> {
    name: &'a str,
    sessions: [&'a Session; 2],
}

impl PassSelector<'_> {
    fn find_pass(&self, side: usize, function: &Function) -> Result<PassId, LookupError> {
        self.sessions[side].find_pass(function.unit(), self.name)
    }

    /// Returns `None` if the same common passes precede the selected one in both builds.
    fn describe_reordering(&self, left: &Function, right: &Function, names: BuildNames) -> Option<String> {
        let passes = (self.find_pass(0, left).ok()?, self.find_pass(1, right).ok()?);
        let units = [left.unit(), right.unit()];
        let reordered = Session::find_reordered_passes(units[0], units[1], passes);
        let describe_side = |side: usize| {
            let format_label = |&pass: &PassId| units[side].format_pass_label(pass);
            let labels = match &reordered[side][..] {
                [] => return None,
                all @ [first, _, _, .., last] => {
                    format!("{} passes ({} to {})", all.len(), format_label(first), format_label(last))
                }
                all => all.iter().map(format_label).join(", "),
            };
            Some(format!("after {labels} only in {}", names[side]))
        };
        let clauses = (0..2).filter_map(describe_side).join(", and ");
        (!clauses.is_empty())
            .then(|| format!("{} has a different position in the two pipelines: it runs {clauses}", self.name))
    }

    /// A unit may lack the pass, but not a whole build.
    fn check_name(&self, pairs: &[FunctionPair], names: BuildNames) -> Result<()> {
        for (side, name) in names.iter().enumerate() {
            let functions =
                pairs.iter().filter_map(|pair| if side == 0 { pair.as_ref().left() } else { pair.as_ref().right() });
            let results = functions.unique_by(|it| it.unit().serial()).map(|it| Ok((it, self.find_pass(side, it)?)));
            match results
                .find_or_first(Result::is_ok)
                .transpose()
                .map_err(|error: LookupError| anyhow!("in {name}: {error}"))?
            {
                Some((function, pass)) if function.unit().pass(pass).format != DumpFormat::Code => {
                    bail!("{} is a report, not a pass that transforms code\nName a pass such as optimized.", self.name)
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// With `selector`, the divergence is the selected pass or nothing.
fn find_divergence(left: &Function, right: &Function, selector: Option<&PassSelector>) -> Option<Divergence> {
    let Some(selector) = selector else { return Session::find_divergence(left, right) };
    let passes = (selector.find_pass(0, left).ok()?, selector.find_pass(1, right).ok()?);
    let at = Session::compare_at_pass(left, right, passes).filter(|at| at.verdict != ComparisonResult::Same)?;
    Some(Divergence { at, last_equal: None })
}

/// The results of a comparison so far.
struct DiffRun<'a> {
    names: BuildNames<'a>,
    format: DifferenceFormat,
    /// Both versions of each function whose dumps differ.
    divergent_functions: FxHashSet<Function>,
    function_count: usize,
    other_count: usize,
    units_without_output: Vec<String>,
}

impl<'a> DiffRun<'a> {
    fn new(names: BuildNames<'a>, format: DifferenceFormat) -> DiffRun<'a> {
        let (divergent_functions, function_count, other_count, units_without_output) = Default::default();
        DiffRun { names, format, divergent_functions, function_count, other_count, units_without_output }
    }

    fn print(&mut self, difference: &Difference, out: &mut Output) -> io::Result<()> {
        *if difference.is_function() { &mut self.function_count } else { &mut self.other_count } += 1;
        difference.print(out, self.format)?;
        out.flush_if_terminal()
    }

    fn compare_functions(
        &mut self,
        pairs: &[FunctionPair],
        final_results: &[Option<PassComparison>],
        selector: Option<&PassSelector>,
        out: &mut Output,
    ) -> io::Result<()> {
        let names = self.names;
        let describe_unmatched = |side: usize, function: &Function| {
            let pass = selector.map(|selector| selector.find_pass(side, function)).transpose().ok()?;
            Difference::from_unmatched_function(function, pass, names[side])
        };
        let compare = |&(pair, final_result): &(&FunctionPair, &Option<PassComparison>)| {
            let difference = match pair {
                EitherOrBoth::Both(left, right) => {
                    Difference::from_divergence(left, right, &find_divergence(left, right, selector)?, names)
                        .with_final_code(final_result.map(|result| result.verdict != ComparisonResult::Same))
                }
                EitherOrBoth::Left(left) => describe_unmatched(0, left)?,
                EitherOrBoth::Right(right) => describe_unmatched(1, right)?,
            };
            Some((pair.clone().left_and_right(), difference))
        };
        progress::run_with_bar("comparing", pairs.len(), |progress| {
            map_ordered(&pairs.iter().zip(final_results).collect_vec(), compare, |result| {
                progress.inc(1);
                let Some(((left, right), difference)) = result else { return Ok(()) };
                self.divergent_functions.extend(left.into_iter().chain(right));
                progress.suspend(|| self.print(&difference, out))
            })
        })
    }

    fn compare_outputs(
        &mut self,
        pairs: &[EitherOrBoth<&Unit>],
        function: Option<&Function>,
        out: &mut Output,
    ) -> io::Result<()> {
        let (names, divergent_functions) = (self.names, std::mem::take(&mut self.divergent_functions));
        let compare = |pair: &EitherOrBoth<&Unit>| {
            let unit = *get_either(pair);
            let result = Session::compare_outputs(*pair, function, &divergent_functions);
            let has_output = result.is_ok();
            let mut rows = result.iter().flatten().map(|it| Difference::from_output(unit, it, names)).collect_vec();
            let is_listed = || divergent_functions.iter().any(|function| function.unit() == unit);
            if !pair.is_both() && rows.is_empty() && !is_listed() {
                rows.extend(Difference::from_unmatched_unit(unit, names[usize::from(pair.is_right())]));
            }
            (rows, (!has_output && pair.is_both()).then(|| unit.name().to_owned()))
        };
        map_ordered(pairs, compare, |(rows, unit_without_output)| {
            self.units_without_output.extend(unit_without_output);
            rows.iter().try_for_each(|difference| self.print(difference, out))
        })
    }

    /// Returns `Success` only if everything was compared, and otherwise prints what was not.
    fn conclude(&self, sessions: [&Session; 2]) -> CommandStatus {
        if self.function_count + self.other_count > 0 {
            return CommandStatus::Failure;
        }
        let message = if sessions.iter().flat_map(|it| it.units()).any(|unit| unit.iter_read_errors().next().is_some())
        {
            "no difference was found, but some dumps could not be read".to_owned()
        } else if let [first, others @ ..] = &self.units_without_output[..] {
            let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            format!(
                "no difference was found, but the data and sections of {first}{others} could not be compared\n\
                 Both builds need assembly (`-save-temps=obj`) or an object file beside the dumps, without slim LTO."
            )
        } else {
            return CommandStatus::Success;
        };
        report::print_message(&message);
        CommandStatus::Incomplete
    }

    fn summarize(&self, total_function_count: usize, pass_name: Option<&str>) -> String {
        let functions = format!(
            "functions that differ at {}: {} of {total_function_count} dumped (emitted or not)",
            pass_name.unwrap_or("any pass"),
            self.function_count
        );
        if self.other_count == 0 { functions } else { format!("{functions}; other differences: {}", self.other_count) }
    }
}

fn print_divergent_dumps(
    left: &Function,
    right: &Function,
    at: PassComparison,
    names: BuildNames,
    out: &mut Output,
) -> io::Result<()> {
    let Some((before, after)) = left.get_dump(at.left).zip(right.get_dump(at.right)) else { return Ok(()) };
    out.write_plain("\n")?;
    let rows = &Session::diff_dumps(&before, &after);
    DiffPrinter { titles: names, dumps: [&before, &after], rows, display: DisplayOptions::default() }
        .print_side_by_side(out)
}
