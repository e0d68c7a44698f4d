//! Work that runs off the main thread.

mod context;
mod kind;
mod output;
mod scheduler;

pub use context::FunctionContext;
pub use kind::JobKind;
pub use output::{
    AnalysisOutput, BuildRelation, JobOutput, LoadedPage, OpenTarget, PaneOutput, ReloadOutput, VerifiedCall,
};
pub use scheduler::{Job, JobResult, Scheduler};
