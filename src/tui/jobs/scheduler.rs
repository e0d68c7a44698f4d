//! Tracks the current job of each kind. It starts no threads: the runtime takes the jobs and returns their results.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxBuildHasher;

use super::kind::JobKind;
use super::output::JobOutput;
use crate::driver::CancellationCheck;

#[derive(Clone, Default)]
struct CancellationToken(Arc<AtomicBool>);

impl CancellationToken {
    fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The body of a job. Its argument returns whether the job has been cancelled.
pub trait JobBody: FnOnce(CancellationCheck) -> JobOutput + Send + 'static {}

impl<F: FnOnce(CancellationCheck) -> JobOutput + Send + 'static> JobBody for F {}

pub struct Job {
    pub kind: JobKind,
    token: CancellationToken,
    body: Box<dyn JobBody>,
}

pub struct JobResult {
    pub kind: JobKind,
    token: CancellationToken,
    output: JobOutput,
}

impl Job {
    /// A panic in one analysis becomes an error message, and the rest of the viewer keeps working.
    pub fn run(self) -> JobResult {
        let Job { kind, token, body } = self;
        let run_body = || if token.is_cancelled() { JobOutput::None } else { body(&|| token.is_cancelled()) };
        let output = panic::catch_unwind(AssertUnwindSafe(run_body)).unwrap_or_else(|payload| {
            let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
            let (activity, message) = (kind.describe_activity(), message.unwrap_or("no message"));
            JobOutput::Error(format!("internal error while {activity}: {message}"))
        });
        JobResult { kind, token, output }
    }
}

struct Submission {
    key_hash: Option<u64>,
    token: CancellationToken,
    /// The ticks since the job was submitted, or `None` once it has completed.
    pending_ticks: Option<usize>,
}

#[derive(Default)]
pub struct Scheduler {
    submissions: BTreeMap<JobKind, Submission>,
    queue: Vec<Job>,
}

impl Scheduler {
    /// Submits a job, and cancels the previous one of its kind.
    pub fn submit(&mut self, kind: JobKind, body: impl JobBody) {
        self.enqueue(kind, None, Box::new(body));
    }

    /// Submits a job unless the previous one of its kind had the same `key`. The key must cover every input of `body`
    /// that can change without the job being cancelled.
    pub fn submit_once(&mut self, kind: JobKind, key: impl Hash, body: impl JobBody) {
        let key_hash = Some(FxBuildHasher.hash_one(key));
        if self.submissions.get(&kind).is_none_or(|previous| previous.key_hash != key_hash) {
            self.enqueue(kind, key_hash, Box::new(body));
        }
    }

    fn enqueue(&mut self, kind: JobKind, key_hash: Option<u64>, body: Box<dyn JobBody>) {
        self.cancel(kind);
        let token = CancellationToken::default();
        self.submissions.insert(kind, Submission { key_hash, token: token.clone(), pending_ticks: Some(0) });
        self.queue.push(Job { kind, token, body });
    }

    /// Also discards the key of a completed job, so that `submit_once` runs it again.
    pub fn cancel(&mut self, kind: JobKind) {
        self.cancel_matching(|submitted| submitted == kind);
    }

    pub fn cancel_matching(&mut self, predicate: impl Fn(JobKind) -> bool) {
        let cancelled = self.submissions.extract_if(.., |&kind, _| predicate(kind));
        cancelled.for_each(|(_, submission)| submission.token.cancel());
    }

    pub fn take_queued(&mut self) -> Vec<Job> {
        std::mem::take(&mut self.queue)
    }

    /// Returns the output of a job, unless the job was cancelled.
    pub fn complete(&mut self, result: JobResult) -> Option<JobOutput> {
        let submission = self.submissions.get_mut(&result.kind).filter(|_| !result.token.is_cancelled())?;
        submission.pending_ticks = None;
        Some(result.output)
    }

    pub fn iter_pending(&self) -> impl Iterator<Item = JobKind> + '_ {
        self.submissions.iter().filter(|(_, submission)| submission.pending_ticks.is_some()).map(|(kind, _)| *kind)
    }

    pub fn is_pending(&self, kind: JobKind) -> bool {
        self.iter_pending().any(|pending| pending == kind)
    }

    pub fn is_busy(&self) -> bool {
        self.iter_pending().next().is_some()
    }

    pub fn count_tick(&mut self) {
        let counters = self.submissions.values_mut().filter_map(|submission| submission.pending_ticks.as_mut());
        counters.for_each(|ticks| *ticks += 1);
    }

    /// The first job that has been pending for long enough to show progress, with its tick count.
    pub fn find_slow_job(&self) -> Option<(JobKind, usize)> {
        let mut submissions = self.submissions.iter();
        submissions.find_map(|(&kind, submission)| Some((kind, submission.pending_ticks.filter(|&ticks| ticks > 1)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn submit_message(scheduler: &mut Scheduler, message: &'static str) {
        scheduler.submit_once(JobKind::Command, message, move |_| JobOutput::Error(message.to_owned()));
    }

    fn run_queued(scheduler: &mut Scheduler) -> Vec<String> {
        let outputs = scheduler.take_queued().into_iter().filter_map(|job| scheduler.complete(job.run()));
        outputs.filter_map(|output| if let JobOutput::Error(message) = output { Some(message) } else { None }).collect()
    }

    #[test]
    fn new_key_cancels_the_previous_job_and_repeated_key_does_not_run() {
        let mut scheduler = Scheduler::default();
        ["first", "second", "second"].into_iter().for_each(|message| submit_message(&mut scheduler, message));
        assert_eq!(run_queued(&mut scheduler), ["second"]);
        submit_message(&mut scheduler, "second");
        assert!(!scheduler.is_busy());
        scheduler.cancel(JobKind::Command);
        submit_message(&mut scheduler, "second");
        assert_eq!(run_queued(&mut scheduler), ["second"]);
    }

    #[test]
    fn panic_becomes_an_error_message() {
        let mut scheduler = Scheduler::default();
        scheduler.submit(JobKind::Findings, |_| panic!("out of range"));
        assert_eq!(run_queued(&mut scheduler), ["internal error while analyzing: out of range"]);
    }
}
