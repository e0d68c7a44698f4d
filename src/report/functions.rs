//! The output of `functions`.

use std::io;

use serde::{Deserialize, Serialize};

use super::output::{Output, TextStyle};
use super::table::{compute_column_width, pad_cell};
use crate::session::Function;

#[derive(Serialize, Deserialize)]
pub struct FunctionRecord {
    pub unit: String,
    pub function: String,
    pub symbol: Option<String>,
}

impl FunctionRecord {
    pub fn new(function: &Function) -> FunctionRecord {
        let (unit, symbol) = (function.unit().name().to_owned(), function.symbol().map(str::to_owned));
        FunctionRecord { unit, function: function.name().to_owned(), symbol }
    }
}

pub fn print_functions(out: &mut Output, records: &[FunctionRecord], json: bool) -> io::Result<()> {
    let mut records = records.iter();
    if json {
        return records.try_for_each(|record| out.write_json(&record));
    }
    let unit_width = compute_column_width(records.clone().map(|record| &record.unit));
    let name_width = compute_column_width(records.clone().map(|record| &record.function));
    records.try_for_each(|FunctionRecord { unit, function, symbol }| {
        let unit = pad_cell(unit, unit_width);
        match symbol.as_ref().filter(|&symbol| symbol != function) {
            Some(symbol) => out.write_line(&[
                (TextStyle::Dim, &unit),
                (TextStyle::Plain, &pad_cell(function, name_width)),
                (TextStyle::Dim, symbol),
            ]),
            None => out.write_line(&[(TextStyle::Dim, &unit), (TextStyle::Plain, function)]),
        }
    })
}
