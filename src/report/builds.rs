//! The rows that `diff` prints.

use std::io;

use itertools::Itertools;
use serde::Serialize;

use super::output::{Output, TextStyle};
use super::table::pad_cell;
use crate::session::{
    ComparisonResult, Divergence, Function, Level, Mismatch, OutputDifference, PassId, Session, SymbolProperty, Unit,
};

/// The names that the user gave the left and the right build.
pub type BuildNames<'a> = [&'a str; 2];

/// A function, a data symbol or a unit that differs between two builds.
#[derive(Serialize)]
pub struct Difference {
    unit: String,
    function: Option<String>,
    symbol: Option<String>,
    pass: String,
    level: Level,
    /// The only build that has it at that pass.
    only_in: Option<String>,
    /// Set for a difference that only the assembly or the object file shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    property: Option<SymbolProperty>,
    /// Whether the function differs at the last pass that both builds dumped. `None` unless both have it.
    final_code_differs: Option<bool>,
    #[serde(skip)]
    label: String,
    #[serde(skip)]
    remark: String,
}

impl Difference {
    pub fn from_divergence(left: &Function, right: &Function, divergence: &Divergence, builds: BuildNames) -> Self {
        let Divergence { at, last_equal } = divergence;
        let only_in = match at.verdict {
            ComparisonResult::OnlyLeft => Some(builds[0]),
            ComparisonResult::OnlyRight => Some(builds[1]),
            ComparisonResult::Same | ComparisonResult::Differs => None,
        };
        let mut remarks = Vec::new();
        if let Some(last_equal) = last_equal {
            remarks.push(format!("the same at {}", left.unit().format_pass_label(last_equal.left)));
            remarks.extend(describe_exclusive_passes(left, right.unit(), last_equal.left, at.left, builds[0]));
            remarks.extend(describe_exclusive_passes(right, left.unit(), last_equal.right, at.right, builds[1]));
        }
        remarks.extend(only_in.map(|build| format!("from here on only in {build}")));
        let difference = Difference::from_pass(left.unit(), at.left, only_in).with_function(left);
        Difference { remark: remarks.join("; "), ..difference }
    }

    /// For a function that only `build` has, at `only_pass` or else at its first pass.
    pub fn from_unmatched_function(function: &Function, only_pass: Option<PassId>, build: &str) -> Option<Difference> {
        let is_own = |&pass: &PassId| function.is_in(pass) && !function.is_inherited_at(pass);
        let first_pass =
            function.unit().iter_pipeline().filter(|&pass| only_pass.is_none_or(|only| only == pass)).find(is_own)?;
        Some(Difference::from_pass(function.unit(), first_pass, Some(build)).with_function(function))
    }

    /// For a unit that only `build` has, and in which no symbol was found.
    pub fn from_unmatched_unit(unit: &Unit, build: &str) -> Option<Difference> {
        Some(Difference::from_pass(unit, unit.pass_ids().next()?, Some(build)))
    }

    pub fn from_output(unit: &Unit, difference: &OutputDifference, builds: BuildNames) -> Difference {
        let OutputDifference { output, function, symbol } = difference;
        let (only_in, property, remark) = match &symbol.mismatch {
            Mismatch::OnlyLeft => (Some(builds[0]), None, format!("only in {}", builds[0])),
            Mismatch::OnlyRight => (Some(builds[1]), None, format!("only in {}", builds[1])),
            Mismatch::Property(property, None) => (None, Some(*property), format!("different {property}")),
            Mismatch::Property(property, Some(values)) => {
                let [left, right] = values.each_ref().map(|value| if value.is_empty() { "none" } else { value });
                (None, Some(*property), format!("{property}: {left} in {}, {right} in {}", builds[0], builds[1]))
            }
        };
        let row = Difference {
            unit: unit.name().to_owned(),
            function: None,
            symbol: Some(symbol.name.clone()),
            pass: output.to_string(),
            level: Level::Asm,
            only_in: only_in.map(str::to_owned),
            property,
            final_code_differs: None,
            label: symbol.name.clone(),
            remark: remark + &symbol.user.as_ref().map_or_default(|user| format!("; used by {user}")),
        };
        function.iter().fold(row, Difference::with_function)
    }

    fn from_pass(unit: &Unit, pass: PassId, only_in: Option<&str>) -> Difference {
        Difference {
            unit: unit.name().to_owned(),
            function: None,
            symbol: None,
            pass: unit.pass(pass).name.clone(),
            level: unit.pass(pass).level,
            only_in: only_in.map(str::to_owned),
            property: None,
            final_code_differs: None,
            label: String::new(),
            remark: only_in.map_or_default(|build| format!("only in {build}")),
        }
    }

    fn with_function(self, function: &Function) -> Difference {
        let (name, symbol) = (function.name().to_owned(), function.symbol().map(str::to_owned));
        Difference { function: Some(name), symbol, label: function.label(), ..self }
    }

    pub fn with_final_code(self, differs: Option<bool>) -> Difference {
        let prefix = (differs == Some(false)).then_some("same final code");
        let remark = prefix.into_iter().chain([self.remark.as_str()]).filter(|part| !part.is_empty()).join("; ");
        Difference { final_code_differs: differs, remark, ..self }
    }

    pub fn is_function(&self) -> bool {
        self.function.is_some()
    }

    pub fn print(&self, out: &mut Output, format: DifferenceFormat) -> io::Result<()> {
        if format.is_json {
            return out.write_json(self);
        }
        let label = pad_cell(&format.qualify_label(&self.unit, &self.label), format.label_width);
        let level = pad_cell(&self.level.to_string(), "generic".len());
        let pass = if self.remark.is_empty() { self.pass.clone() } else { pad_cell(&self.pass, 12) };
        out.write_line(&[
            (TextStyle::Plain, &label),
            (TextStyle::Name, &level),
            (TextStyle::Heading, &pass),
            (TextStyle::Dim, &self.remark),
        ])
    }
}

#[derive(Clone, Copy)]
pub struct DifferenceFormat {
    pub is_json: bool,
    pub shows_unit: bool,
    pub label_width: usize,
}

impl DifferenceFormat {
    pub fn qualify_label(self, unit_name: &str, label: &str) -> String {
        if self.shows_unit { format!("{unit_name}:{label}") } else { label.to_owned() }
    }
}

/// Names the passes between two common ones that only `build` ran there and that changed `function`: the likely cause.
fn describe_exclusive_passes(
    function: &Function,
    other: &Unit,
    after: PassId,
    before: PassId,
    build: &str,
) -> Option<String> {
    let unit = function.unit();
    let is_changing = |&pass: &PassId| {
        Session::diff_pass(function, pass).is_some_and(|diff| diff.rows.iter().any(|row| row.is_change()))
    };
    let passes = unit.iter_pipeline().filter(|&pass| after < pass && pass < before).filter(is_changing);
    let (moved, exclusive): (Vec<_>, Vec<_>) =
        passes.partition(|&pass| other.find_pass(unit.pass(pass).level, &unit.pass(pass).name).is_some());
    let format_group = |passes: Vec<PassId>, suffix: &str| {
        let names = passes.iter().map(|&pass| unit.format_pass_label(pass)).join(", ");
        (!names.is_empty()).then(|| format!("changed by {names} in {build}{suffix}"))
    };
    let mut groups =
        format_group(exclusive, " alone").into_iter().chain(format_group(moved, ", where it runs at another point"));
    Some(groups.join("; ")).filter(|text| !text.is_empty())
}
