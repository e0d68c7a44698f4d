//! Progress indicators, shown after `DISPLAY_DELAY` and only if standard error is a terminal.

use std::io::{self, IsTerminal};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const DISPLAY_DELAY: Duration = Duration::from_secs(1);
const TICK_INTERVAL: Duration = Duration::from_millis(100);

/// Held by the outermost task. The tasks within it, such as those of a project's units, show no indicator.
static DISPLAY_LOCK: Mutex<()> = Mutex::new(());

/// Runs `task`, which reports each of its `step_count` steps with `inc` and prints inside `suspend`.
pub fn run_with_bar<T>(activity: &'static str, step_count: usize, task: impl FnOnce(&ProgressBar) -> T) -> T {
    run_with_indicator(activity, Some(step_count as u64), "{msg} {bar:30} {pos}/{len} {elapsed}", task)
}

/// Runs a `task` of unknown length.
pub fn run_with_spinner<T>(activity: &'static str, task: impl FnOnce() -> T) -> T {
    run_with_indicator(activity, None, "{spinner} {msg} {elapsed}", |_| task())
}

fn run_with_indicator<T>(
    activity: &'static str,
    step_count: Option<u64>,
    template: &str,
    task: impl FnOnce(&ProgressBar) -> T,
) -> T {
    let bar = ProgressBar::with_draw_target(step_count, ProgressDrawTarget::hidden());
    let Some(_lock) = DISPLAY_LOCK.try_lock().ok().filter(|_| io::stderr().is_terminal()) else { return task(&bar) };
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    let bar = &bar.with_style(style).with_message(activity);
    let (sender, receiver) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let is_running_after = |timeout| receiver.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            if is_running_after(DISPLAY_DELAY) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while is_running_after(TICK_INTERVAL) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        let _sender = sender;
        task(bar)
    })
}
