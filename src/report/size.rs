//! The output of `size`: the functions of one build, or what changed from another.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};

use super::output::{Output, TextStyle};
use super::table::{compute_column_width, format_count, pad_cell};
use crate::session::{Finding, FindingDetail, FrameKind, FunctionSize, LoopOperation, Unit};

/// The limit on the names that one cause lists.
const MAX_NAMES: usize = 6;

/// One function of one build. It holds no handle, so that it can be cached.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SizeRecord {
    pub unit: String,
    pub function: String,
    /// The name with its parameter types.
    pub label: String,
    pub symbol: String,
    pub insn_count: Option<u64>,
    pub code_bytes: Option<u64>,
    pub stack_bytes: Option<u64>,
    pub stack_kind: Option<FrameKind>,
    /// Only if `stack_bytes` is unknown.
    pub prologue_bytes: Option<u64>,
    /// Whether it runs in another function's frame, or has none that GCC measures.
    pub is_fragment: bool,
    /// `None` if they were not requested, or if the dumps do not show them.
    pub decisions: Option<Vec<Decision>>,
}

/// A decision of the compiler that adds code.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Decision {
    Libcall { symbol: String },
    Inline { callee: String },
    Unroll,
    Vectorize,
}

#[derive(Serialize)]
struct SizeJson<'a> {
    unit: &'a str,
    function: &'a str,
    symbol: &'a str,
    insn_count: Option<u64>,
    code_bytes: Option<u64>,
    stack_bytes: Option<u64>,
    stack_kind: Option<FrameKind>,
    prologue_bytes: Option<u64>,
    #[serde(flatten)]
    change: Option<&'a SizeChange>,
}

#[derive(Serialize)]
struct SizeChange {
    presence: Presence,
    insn_count_delta: Option<i64>,
    code_bytes_delta: Option<i64>,
    stack_bytes_delta: Option<i64>,
    /// `None` if either build lacks the dumps.
    causes: Option<Vec<Cause>>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Presence {
    Both,
    Added,
    Removed,
}

/// A decision that one build made more often than the other.
#[derive(Serialize)]
struct Cause {
    #[serde(flatten)]
    decision: Decision,
    count_delta: i64,
}

impl Decision {
    pub fn from_finding(finding: &Finding) -> Option<Decision> {
        match &finding.detail {
            FindingDetail::Libcall(libcall) => Some(Decision::Libcall { symbol: libcall.symbol.clone() }),
            FindingDetail::Inline(verdict) if verdict.applied => {
                Some(Decision::Inline { callee: verdict.callee.clone() })
            }
            FindingDetail::Loop(verdict) if verdict.applied => match verdict.op {
                LoopOperation::Unroll { .. } => Some(Decision::Unroll),
                LoopOperation::Vectorize { .. } => Some(Decision::Vectorize),
                _ => None,
            },
            _ => None,
        }
    }

    /// Returns what the decision is, and the function that it is about.
    fn describe(&self) -> (&'static str, Option<&str>) {
        match self {
            Decision::Libcall { symbol } => ("libcalls", Some(symbol)),
            Decision::Inline { callee } => ("inlined calls", Some(callee)),
            Decision::Unroll => ("unrolled loops", None),
            Decision::Vectorize => ("vectorized loops", None),
        }
    }
}

impl SizeRecord {
    /// Reads the RTL for the sizes that `size` lacks.
    pub fn new(unit: &Unit, size: &FunctionSize, decisions: Option<Vec<Decision>>) -> SizeRecord {
        let (label, (stack_bytes, stack_kind)) = (size.format_label(), size.stack_frame.unzip());
        SizeRecord {
            unit: unit.name().to_owned(),
            function: size.function.as_ref().map_or(&*label, |function| function.name()).to_owned(),
            label,
            symbol: size.symbol.clone(),
            insn_count: size.insn_count.or_else(|| size.count_final_insns()),
            code_bytes: size.code_bytes,
            stack_bytes,
            stack_kind,
            prologue_bytes: stack_bytes.map_or_else(|| size.measure_prologue(), |_| None),
            is_fragment: size.function.is_none(),
            decisions,
        }
    }

    fn to_json<'a>(&'a self, change: Option<&'a SizeChange>) -> SizeJson<'a> {
        let SizeRecord { insn_count, code_bytes, stack_bytes, stack_kind, prologue_bytes, .. } = *self;
        let SizeRecord { unit, function, symbol, .. } = self;
        SizeJson { unit, function, symbol, insn_count, code_bytes, stack_bytes, stack_kind, prologue_bytes, change }
    }

    /// The same function in a build that lacks it.
    fn to_absent(&self) -> SizeRecord {
        let [insn_count, code_bytes, stack_bytes] =
            [self.insn_count, self.code_bytes, self.stack_bytes].map(|size| size.and(Some(0)));
        let (stack_kind, prologue_bytes, decisions) = (None, None, Some(Vec::new()));
        SizeRecord { insn_count, code_bytes, stack_bytes, stack_kind, prologue_bytes, decisions, ..self.clone() }
    }

    /// `≥` marks a lower bound.
    fn format_stack(&self) -> String {
        match (self.stack_bytes, self.prologue_bytes) {
            (Some(bytes), _) if self.stack_kind != Some(FrameKind::Dynamic) => bytes.to_string(),
            (Some(bytes), _) | (_, Some(bytes)) => format!("≥{bytes}"),
            (None, None) => format_size(None),
        }
    }
}

impl SizeChange {
    fn new(current: &SizeRecord, baseline: &SizeRecord, presence: Presence) -> SizeChange {
        let subtract =
            |get_size: fn(&SizeRecord) -> Option<u64>| get_size(current)?.checked_signed_diff(get_size(baseline)?);
        let causes = current.decisions.as_ref().zip(baseline.decisions.as_ref()).map(|(added, removed)| {
            let mut deltas = BTreeMap::new();
            for (decision, delta) in added.iter().map(|it| (it, 1)).chain(removed.iter().map(|it| (it, -1))) {
                *deltas.entry(decision.clone()).or_default() += delta;
            }
            let changed = deltas.into_iter().filter(|&(_, delta)| delta != 0);
            changed.map(|(decision, count_delta)| Cause { decision, count_delta }).collect()
        });
        SizeChange {
            presence,
            insn_count_delta: subtract(|it| it.insn_count),
            code_bytes_delta: subtract(|it| it.code_bytes),
            stack_bytes_delta: subtract(|it| it.stack_bytes),
            causes,
        }
    }

    fn get_deltas(&self) -> [Option<i64>; 3] {
        [self.code_bytes_delta, self.insn_count_delta, self.stack_bytes_delta]
    }

    /// A call to another routine can have the same size.
    fn is_empty(&self) -> bool {
        self.presence == Presence::Both
            && self.get_deltas().iter().flatten().all(|&delta| delta == 0)
            && self.causes.iter().flatten().all(|cause| !matches!(cause.decision, Decision::Libcall { .. }))
    }

    /// Renders one line for each kind of decision.
    fn render_causes(&self) -> Vec<String> {
        let groups = self.causes.iter().flatten().chunk_by(|cause| cause.decision.describe().0);
        let render_group = |(title, causes): (_, _)| {
            let causes: Vec<&Cause> = Iterator::collect(causes);
            let names = causes.iter().sorted_by_key(|cause| Reverse(cause.count_delta)).take(MAX_NAMES).map(|cause| {
                format!("{:+}{}", cause.count_delta, cause.decision.describe().1.map_or_default(|it| format!(" {it}")))
            });
            let omitted_count = causes.len().saturating_sub(MAX_NAMES);
            format!(
                "{title}: {}",
                names.chain((omitted_count > 0).then(|| format!("and {omitted_count} more"))).join(", ")
            )
        };
        groups.into_iter().map(render_group).collect()
    }
}

/// JSON keeps the order of `records`, so that the outputs of shards concatenate. Text has the largest first.
pub fn print_sizes(out: &mut Output, records: &[SizeRecord], is_json: bool) -> io::Result<()> {
    if is_json {
        return records.iter().try_for_each(|record| out.write_json(&record.to_json(None)));
    }
    let table = SizeTable::start(out, records.iter(), &["bytes", "insns", "stack"])?;
    for record in records.iter().sorted_by_key(|record| Reverse((record.code_bytes, record.insn_count))) {
        let cells = [format_size(record.code_bytes), format_size(record.insn_count), record.format_stack()];
        table.print_row(out, &cells, record, "")?;
    }
    let totals = [records.iter().map(|it| it.code_bytes).sum(), records.iter().map(|it| it.insn_count).sum()];
    let [code_bytes, insn_count] = totals.map(format_size);
    let title = format!("total of {}", format_count(records.len(), "function"));
    print_heading(out, &[code_bytes, insn_count, String::new()], &title)
}

/// Prints what grew first. Text omits the functions that did not change.
pub fn print_size_changes(out: &mut Output, pairs: &[EitherOrBoth<&SizeRecord>], is_json: bool) -> io::Result<()> {
    let changes = pairs.iter().map(|pair| match *pair {
        EitherOrBoth::Both(current, baseline) => (current.clone(), SizeChange::new(current, baseline, Presence::Both)),
        EitherOrBoth::Left(added) => (added.clone(), SizeChange::new(added, &added.to_absent(), Presence::Added)),
        EitherOrBoth::Right(removed) => {
            (removed.to_absent(), SizeChange::new(&removed.to_absent(), removed, Presence::Removed))
        }
    });
    let get_growth = |change: &SizeChange| Reverse(change.get_deltas().map(Option::unwrap_or_default));
    let changes = changes.sorted_by_key(|(_, change)| get_growth(change)).collect_vec();
    if is_json {
        return changes.iter().try_for_each(|(record, change)| out.write_json(&record.to_json(Some(change))));
    }
    let changed = changes.iter().filter(|(_, change)| !change.is_empty()).collect_vec();
    let titles = ["bytes", "change", "insns", "change", "stack", "change"];
    let table = SizeTable::start(out, changes.iter().map(|(record, _)| record), &titles)?;
    for (record, change) in &changed {
        let sizes = [format_size(record.code_bytes), format_size(record.insn_count), record.format_stack()];
        let cells = sizes.into_iter().interleave(change.get_deltas().map(format_delta)).collect_vec();
        let note = match change.presence {
            Presence::Both => "",
            Presence::Added => "(new)",
            Presence::Removed => "(removed)",
        };
        table.print_row(out, &cells, record, note)?;
        let indent = format_cells(&titles.map(|_| ""));
        change
            .render_causes()
            .iter()
            .try_for_each(|line| out.write_line(&[(TextStyle::Dim, &format!("{indent}  {line}"))]))?;
    }
    let totals = [
        format_size(changes.iter().map(|(record, _)| record.code_bytes).sum()),
        format_delta(changes.iter().map(|(_, change)| change.code_bytes_delta).sum()),
        format_size(changes.iter().map(|(record, _)| record.insn_count).sum()),
        format_delta(changes.iter().map(|(_, change)| change.insn_count_delta).sum()),
        String::new(),
        String::new(),
    ];
    print_heading(
        out,
        &totals,
        &format!("total; {} of {} changed", changed.len(), format_count(changes.len(), "function")),
    )
}

struct SizeTable {
    label_width: usize,
    shows_unit: bool,
}

impl SizeTable {
    fn start<'a>(
        out: &mut Output,
        records: impl Iterator<Item = &'a SizeRecord> + Clone,
        titles: &[&str],
    ) -> io::Result<SizeTable> {
        print_heading(out, titles, "function")?;
        Ok(SizeTable {
            label_width: compute_column_width(records.clone().map(|record| &record.label)),
            shows_unit: !records.map(|record| &record.unit).all_equal(),
        })
    }

    fn print_row(&self, out: &mut Output, cells: &[String], record: &SizeRecord, note: &str) -> io::Result<()> {
        let unit = if self.shows_unit { &record.unit } else { "" };
        let suffix = [unit, note].into_iter().filter(|text| !text.is_empty()).join("  ");
        let label = if suffix.is_empty() { record.label.clone() } else { pad_cell(&record.label, self.label_width) };
        out.write_line(&[
            (TextStyle::Plain, &format_cells(cells)),
            (TextStyle::Name, &label),
            (TextStyle::Dim, &suffix),
        ])
    }
}

fn print_heading(out: &mut Output, cells: &[impl AsRef<str>], title: &str) -> io::Result<()> {
    out.write_line(&[(TextStyle::Heading, &format!("{}{title}", format_cells(cells)))])
}

fn format_cells(cells: &[impl AsRef<str>]) -> String {
    cells.iter().map(|cell| format!("{:>7} ", cell.as_ref())).chain([" ".to_owned()]).collect()
}

fn format_size(size: Option<u64>) -> String {
    size.map_or("-".to_owned(), |size| size.to_string())
}

fn format_delta(delta: Option<i64>) -> String {
    delta.map_or(format_size(None), |delta| if delta == 0 { "0".to_owned() } else { format!("{delta:+}") })
}
