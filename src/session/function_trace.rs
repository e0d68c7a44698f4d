//! The statements or insns that one function executes during a call, with the values that they assign.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::facade::Session;
use super::render::{DisplayOptions, render_item};
use crate::database::{Function, ItemRef, PassId};
use crate::lir::format_value;
use crate::verify::{CallError, Executor, RunOptions, TestCase};

/// A traced step is slow, and a trace holds only the first steps.
const STEP_LIMIT: u64 = 5_000_000;

/// The call with which a run starts.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    pub function: Function,
    pub arguments: Vec<String>,
    /// Takes the place of `arguments`, which then only describe it.
    pub test_case: Option<Arc<TestCase>>,
}

#[derive(Debug, Default)]
pub struct FunctionTrace {
    pub steps: Vec<ExecutedItem>,
    /// The text of each item in `steps`.
    pub texts: FxHashMap<ItemRef, String>,
    /// How the run ended.
    pub outcome: String,
}

#[derive(Debug)]
pub struct ExecutedItem {
    pub item: ItemRef,
    /// Each name with its new value.
    pub assignments: Vec<(String, String)>,
}

impl EntryPoint {
    /// A function that needs arguments and has none is reached through `main`, if its unit has one.
    pub fn resolve(self) -> Result<EntryPoint, CallError> {
        match (self.create_executor(), self.function.unit().find_function("main")) {
            (Err(CallError::Count { given: 0, .. }), Some(main)) => Ok(EntryPoint { function: main, ..self }),
            (result, _) => result.map(|_| self),
        }
    }

    fn create_executor(&self) -> Result<Executor, CallError> {
        match &self.test_case {
            Some(case) => Ok(Executor::without_arguments(&self.function).with_test_case(case.clone())),
            None => Executor::new(&self.function, &self.arguments),
        }
    }

    pub fn format_call(&self) -> String {
        format!("{}({})", self.function.label(), self.arguments.join(", "))
    }
}

impl Session {
    /// Runs `entry` at `pass`, and records the steps of `function`.
    pub fn trace_function(entry: &EntryPoint, function: &Function, pass: PassId) -> Result<FunctionTrace, String> {
        let executor = entry.create_executor().map_err(|error| error.to_string())?;
        let body =
            executor.pipeline.find_body(function, pass).ok_or("this pass has no GIMPLE or RTL for the function")?;
        let (execution, trace) = executor.trace(pass.into(), RunOptions::new(STEP_LIMIT));
        let own_steps = trace.steps.iter().filter(|step| step.symbol == function.key());
        // A call has one step before its callee's and one after.
        let groups = own_steps.chunk_by(|step| (step.item_id, step.depth));
        let steps = groups.into_iter().map(|((item_id, _), steps)| ExecutedItem {
            item: body.to_item_ref(item_id),
            assignments: (steps.flat_map(|step| &step.assignments))
                .map(|(name, value, format)| (name.to_string(), format_value(*value, *format)))
                .collect(),
        });
        let steps = steps.collect_vec();
        let render_text = |item: ItemRef| {
            let rendered = render_item(body.dump(), item.item_id, DisplayOptions::default());
            (item, rendered.content.text().split_whitespace().join(" "))
        };
        let texts = steps.iter().map(|step| step.item).unique().map(render_text).collect();
        let outcome = match &execution.result {
            _ if trace.is_truncated => format!("the trace ends after the program's first {} steps", trace.steps.len()),
            Ok(_) => format!("{} gives {}", entry.format_call(), execution.format_result()),
            Err(_) => execution.format_result(),
        };
        Ok(FunctionTrace { steps, texts, outcome })
    }
}
