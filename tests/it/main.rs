//! Every integration test, in one binary so that it is linked once.

mod bad_files;
mod commands;
mod comparing;
mod compiler;
mod cursor_facts;
mod damage;
mod decisions;
mod directories;
mod documents;
mod driving;
mod evaluate;
mod faults;
mod findings;
mod folds;
mod gimple_semantics;
mod graphs;
mod grep;
mod ir;
mod languages;
mod layers;
mod library;
mod links;
mod loop_list;
mod manual;
mod modifiers;
mod mutation;
#[cfg(unix)]
mod pasted_flags;
#[cfg(unix)]
mod projects;
mod proofs;
#[cfg(unix)]
mod requests;
mod rtl;
mod screens;
mod sizes;
mod sources;
mod stale_files;
mod support;
#[cfg(unix)]
mod survival;
mod terminal;
mod transcripts;
mod usage;
mod verifying;
