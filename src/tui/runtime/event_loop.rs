//! The main loop: draws a frame, waits for a message, updates the viewer and performs its effects.

use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use crossterm::event::{self, Event, MouseButton, MouseEventKind};
use ratatui::layout::{Position, Size};

use super::editor::{is_editable, run_editor};
use super::signals::{SignalRequest, forward_signals, suspend_process};
use super::terminal::TerminalGuard;
use super::worker_pool::WorkerPool;
use crate::driver::watcher::{FileWatcher, ScanRules, WatchedDump};
use crate::session::{DumpName, is_excluded_directory};
use crate::tui::actions::Direction;
use crate::tui::input::{ViewerEffect, ViewerInput};
use crate::tui::jobs::{JobKind, JobResult};
use crate::tui::key::Key;
use crate::tui::options::ViewerOptions;
use crate::tui::viewer::Viewer;

const TICK_INTERVAL: Duration = Duration::from_millis(120);
/// How long the first frame waits for its code instead of showing a placeholder.
const FIRST_FRAME_TIMEOUT: Duration = Duration::from_millis(400);
/// How long a key that was typed ahead waits for the jobs of the keys before it.
const TYPE_AHEAD_TIMEOUT: Duration = Duration::from_millis(80);

const SCAN_RULES: ScanRules = ScanRules {
    parse_dump_name: |file_name| {
        let name = DumpName::parse(file_name)?;
        let spans_compilation = matches!(name.pass, "original" | "statistics");
        Some(WatchedDump { base_name: name.base.to_owned(), spans_compilation })
    },
    is_excluded: is_excluded_directory,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitReason {
    Quit,
    Signal(i32),
}

enum LoopMessage {
    Terminal(io::Result<Event>),
    Signal(SignalRequest),
    Input(ViewerInput),
    JobDone(Box<JobResult>),
}

/// The viewer with its workers and its file watcher. It starts before the terminal is set up.
struct EventLoop {
    viewer: Viewer,
    workers: WorkerPool,
    watcher: Option<FileWatcher>,
    receiver: Receiver<LoopMessage>,
    /// A terminal event or signal that arrived while a frame was waiting for jobs.
    deferred: Option<LoopMessage>,
    next_tick: Instant,
    needs_frame: bool,
    has_drawn: bool,
}

/// Shows the viewer until the user quits or a signal terminates it.
pub fn run_viewer(options: ViewerOptions) -> io::Result<ExitReason> {
    let (sender, receiver) = mpsc::channel();
    let mut event_loop = EventLoop::start(options, &sender, receiver)?;
    let mut terminal = TerminalGuard::enter()?;
    let read_permits = spawn_event_reader(sender);
    loop {
        event_loop.draw_frame(&mut terminal)?;
        let (mut effects, mut has_read_event) = (Vec::new(), false);
        match event_loop.wait_for_message() {
            Some(LoopMessage::Terminal(event)) => {
                has_read_event = true;
                event_loop
                    .wait_for_jobs(|kind| if kind.affects_next_key() { TYPE_AHEAD_TIMEOUT } else { Duration::ZERO });
                to_viewer_input(event?).into_iter().for_each(|input| event_loop.handle_input(input));
            }
            Some(LoopMessage::Signal(SignalRequest::Terminate(signal))) => return Ok(ExitReason::Signal(signal)),
            Some(LoopMessage::Signal(SignalRequest::Suspend)) => effects.push(ViewerEffect::Suspend),
            Some(LoopMessage::Signal(SignalRequest::Resume)) => effects.push(ViewerEffect::Redraw),
            Some(message) => event_loop.handle_message(message),
            None => {}
        }
        effects.extend(event_loop.viewer.take_effects());
        for effect in effects {
            if event_loop.perform_effect(effect, &mut terminal)?.is_break() {
                return Ok(ExitReason::Quit);
            }
        }
        if has_read_event {
            let _ = read_permits.send(());
        }
    }
}

impl EventLoop {
    fn start(
        options: ViewerOptions,
        sender: &Sender<LoopMessage>,
        receiver: Receiver<LoopMessage>,
    ) -> io::Result<Self> {
        let [watch_sender, job_sender, signal_sender] = [(); 3].map(|()| sender.clone());
        let watcher = options.watch.then(|| {
            let report = move |status| drop(watch_sender.send(LoopMessage::Input(ViewerInput::Watch(status))));
            FileWatcher::start(options.loaded.dependencies.clone(), options.loaded.start_time, SCAN_RULES, report)
        });
        forward_signals(move |request| signal_sender.send(LoopMessage::Signal(request)).is_ok())?;
        let mut event_loop = EventLoop {
            viewer: Viewer::new(options, crossterm::terminal::size()?.into()),
            workers: WorkerPool::new(move |result| drop(job_sender.send(LoopMessage::JobDone(Box::new(result))))),
            watcher,
            receiver,
            deferred: None,
            next_tick: Instant::now() + TICK_INTERVAL,
            needs_frame: true,
            has_drawn: false,
        };
        event_loop.dispatch_urgent_jobs();
        let deadline = Instant::now() + FIRST_FRAME_TIMEOUT;
        event_loop.receive_until(|EventLoop { viewer, .. }| {
            viewer.scheduler().iter_pending().any(|kind| viewer.is_awaited_by_first_frame(kind)).then_some(deadline)
        });
        Ok(event_loop)
    }

    fn draw_frame(&mut self, terminal: &mut TerminalGuard) -> io::Result<()> {
        // No event reports a resize that happened while another program had the terminal.
        let size = terminal.get_size()?;
        if size != self.viewer.size() {
            self.handle_input(ViewerInput::Resize(size));
        }
        if std::mem::take(&mut self.needs_frame) {
            terminal.draw(|frame| self.viewer.draw(frame))?;
        }
        self.has_drawn = true;
        self.dispatch_jobs(|_, _| true);
        Ok(())
    }

    /// While jobs are pending, a timeout produces a tick.
    fn wait_for_message(&mut self) -> Option<LoopMessage> {
        if !self.viewer.scheduler().is_busy() {
            let message = self.deferred.take().or_else(|| self.receiver.recv().ok());
            self.next_tick = Instant::now() + TICK_INTERVAL;
            return message;
        }
        let timeout = self.next_tick.checked_duration_since(Instant::now());
        self.deferred.take().or_else(|| self.receiver.recv_timeout(timeout?).ok()).or_else(|| {
            self.next_tick = Instant::now() + TICK_INTERVAL;
            Some(LoopMessage::Input(ViewerInput::Tick))
        })
    }

    fn handle_input(&mut self, input: ViewerInput) {
        self.handle_message(LoopMessage::Input(input));
    }

    /// Applies `message`, and then the results that the next frame waits for.
    fn handle_message(&mut self, message: LoopMessage) {
        self.apply_message(message);
        self.wait_for_jobs(JobKind::get_frame_timeout);
    }

    fn apply_message(&mut self, message: LoopMessage) {
        match message {
            LoopMessage::Input(input) => {
                self.needs_frame = true;
                self.viewer.handle_input(input);
            }
            LoopMessage::JobDone(result) => {
                self.needs_frame |= !matches!(result.kind, JobKind::PrefetchedRows(_));
                self.workers.record_completion(result.kind);
                self.viewer.handle_job_result(*result);
                self.viewer.replay_deferred_key();
            }
            LoopMessage::Terminal(_) | LoopMessage::Signal(_) => self.deferred = Some(message),
        }
        self.dispatch_urgent_jobs();
    }

    /// Applies messages until each running job has completed or exceeded its timeout.
    fn wait_for_jobs(&mut self, get_timeout: fn(JobKind) -> Duration) {
        self.receive_until(|EventLoop { viewer, workers, .. }| {
            let pending = viewer.scheduler().iter_pending();
            pending.filter_map(|kind| Some(workers.get_enqueue_time(kind)? + get_timeout(kind))).max()
        });
    }

    /// Applies the messages that are queued or arrive before the deadline. A terminal event or signal ends the wait.
    fn receive_until(&mut self, get_deadline: impl Fn(&EventLoop) -> Option<Instant>) {
        while self.deferred.is_none() {
            let timeout =
                get_deadline(self).map_or_default(|deadline| deadline.saturating_duration_since(Instant::now()));
            let Ok(message) = self.receiver.recv_timeout(timeout) else { return };
            self.apply_message(message);
        }
    }

    /// Starts the jobs that the next frame or a reload needs. The others start after that frame, so as not to delay it.
    fn dispatch_urgent_jobs(&mut self) {
        if self.has_drawn {
            self.dispatch_jobs(|_, kind| kind == JobKind::Reload || !kind.get_frame_timeout().is_zero());
        } else {
            self.dispatch_jobs(Viewer::is_awaited_by_first_frame);
        }
    }

    fn dispatch_jobs(&mut self, is_due: fn(&Viewer, JobKind) -> bool) {
        self.viewer.take_jobs().into_iter().for_each(|job| self.workers.enqueue(job));
        if let Err(error) = self.workers.start_jobs(|kind| is_due(&self.viewer, kind)) {
            self.viewer.handle_input(ViewerInput::Error(format!("cannot start a worker thread: {error}")));
        }
    }

    fn perform_effect(&mut self, effect: ViewerEffect, terminal: &mut TerminalGuard) -> io::Result<ControlFlow<()>> {
        match effect {
            ViewerEffect::Quit => return Ok(ControlFlow::Break(())),
            ViewerEffect::Copy(text) => terminal.copy_to_clipboard(&text)?,
            ViewerEffect::CaptureMouse(is_enabled) => terminal.set_mouse_capture(is_enabled)?,
            ViewerEffect::Watch(paths, read_time) => {
                self.watcher.iter().for_each(|watcher| watcher.set_paths(paths.clone(), read_time));
            }
            ViewerEffect::Redraw => terminal.resume()?,
            ViewerEffect::Suspend => terminal.run_suspended(suspend_process)?,
            ViewerEffect::Edit(document, row) => {
                let result = match document.find_file_position(row) {
                    Some((path, _)) if !is_editable(&path) => {
                        Err("this dump has no file to edit: it was piped in or deleted".into())
                    }
                    Some((path, line)) => terminal.run_suspended(|| run_editor(&path, line))?,
                    None => Err("this line is not in a file".into()),
                };
                result.unwrap_or_else(|message| self.handle_input(ViewerInput::Error(message)));
            }
        }
        self.needs_frame = true;
        Ok(ControlFlow::Continue(()))
    }
}

/// Reads one event, and another for each permit, so that no input is taken from an editor that a key has started.
fn spawn_event_reader(sender: Sender<LoopMessage>) -> Sender<()> {
    let (permit_sender, permits) = mpsc::channel();
    thread::spawn(move || while sender.send(LoopMessage::Terminal(event::read())).is_ok() && permits.recv().is_ok() {});
    permit_sender
}

fn to_viewer_input(event: Event) -> Option<ViewerInput> {
    match event {
        Event::Key(key) => Key::from_event(key).map(ViewerInput::Key),
        Event::Resize(width, height) => Some(ViewerInput::Resize(Size::new(width, height))),
        Event::Mouse(mouse) => {
            let position = Position::new(mouse.column, mouse.row);
            match mouse.kind {
                MouseEventKind::Down(MouseButton::Left) => Some(ViewerInput::Click(position)),
                MouseEventKind::ScrollUp => Some(ViewerInput::Wheel(position, Direction::Backward)),
                MouseEventKind::ScrollDown => Some(ViewerInput::Wheel(position, Direction::Forward)),
                _ => None,
            }
        }
        _ => None,
    }
}
