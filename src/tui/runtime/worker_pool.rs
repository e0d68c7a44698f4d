//! Runs jobs on threads, with a limit for each kind of job.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{io, iter, thread};

use crate::text::STACK_BYTES;
use crate::tui::jobs::{Job, JobKind, JobResult};

/// A cancelled job that cannot be interrupted runs beside its successor, but no more accumulate.
const MAX_THREADS_PER_KIND: usize = 2;

#[derive(Default)]
struct JobQueue {
    running_count: usize,
    waiting: Option<Job>,
    /// When the latest job was enqueued. `None` if its predecessor was still running, so that no frame waits for it.
    enqueue_time: Option<Instant>,
}

pub struct WorkerPool {
    queues: BTreeMap<JobKind, JobQueue>,
    send_result: Arc<dyn Fn(JobResult) + Send + Sync>,
    job_sender: Sender<Job>,
    job_receiver: Arc<Mutex<Receiver<Job>>>,
    /// Threads are reused, because a key starts about five jobs that take less time than starting a thread.
    idle_thread_count: usize,
}

impl WorkerPool {
    pub fn new(send_result: impl Fn(JobResult) + Send + Sync + 'static) -> WorkerPool {
        let (job_sender, job_receiver) = mpsc::channel();
        let (send_result, job_receiver) = (Arc::new(send_result), Arc::new(Mutex::new(job_receiver)));
        WorkerPool { queues: BTreeMap::new(), send_result, job_sender, job_receiver, idle_thread_count: 0 }
    }

    /// Replaces the waiting job of the same kind.
    pub fn enqueue(&mut self, job: Job) {
        let queue = self.queues.entry(job.kind).or_default();
        queue.enqueue_time = (queue.running_count == 0).then(Instant::now);
        queue.waiting = Some(job);
    }

    pub fn start_jobs(&mut self, is_due: impl Fn(JobKind) -> bool) -> io::Result<()> {
        for queue in self.queues.values_mut().filter(|queue| queue.running_count < MAX_THREADS_PER_KIND) {
            if let Some(job) = queue.waiting.take_if(|job| is_due(job.kind)) {
                if self.idle_thread_count > 0 {
                    self.idle_thread_count -= 1;
                    self.job_sender.send(job).expect("the pool holds the receiver");
                } else {
                    let (send_result, receiver) = (self.send_result.clone(), self.job_receiver.clone());
                    let later_jobs = iter::from_fn(move || receiver.lock().ok()?.recv().ok());
                    let run_jobs = move || iter::once(job).chain(later_jobs).for_each(|job| send_result(job.run()));
                    thread::Builder::new().stack_size(STACK_BYTES).spawn(run_jobs)?;
                }
                queue.running_count += 1;
            }
        }
        Ok(())
    }

    pub fn record_completion(&mut self, kind: JobKind) {
        self.queues.entry(kind).and_modify(|queue| queue.running_count -= 1);
        self.idle_thread_count += 1;
    }

    /// When the running job of `kind` was enqueued, if a frame may wait for it.
    pub fn get_enqueue_time(&self, kind: JobKind) -> Option<Instant> {
        self.queues.get(&kind).filter(|queue| queue.running_count > 0)?.enqueue_time
    }
}
