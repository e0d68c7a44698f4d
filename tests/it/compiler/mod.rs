//! Tests of the built-in compiler, which evaluate its dumps.

mod against_gcc;
mod description;
mod fixtures;
mod generator;
mod harness;
mod limits;
mod preprocessor;
mod programs;
mod record_generator;
