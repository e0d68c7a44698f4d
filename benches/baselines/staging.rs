//! Times the viewer on a source file, against the same compilation with no dumps.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::measure::{Measurement, PtySession, get_binary_path, measure_command, measure_median};
use crate::rows::is_code_visible;
use crate::table::{print_header, print_row};

const SAVE_COUNT: u32 = 5;

/// Each of `sources` is saved again several times, with its own text.
pub fn print_table(sources: &[String]) -> Result<()> {
    println!();
    print_header();
    for source in sources {
        let compiler = std::env::var("CC").unwrap_or("gcc".into());
        let directory = tempfile::tempdir()?;
        let mut compile: Vec<OsString> = [&compiler, "-O2", "-S", source, "-o"].map(OsString::from).into();
        compile.push(directory.path().join("unit.s").into());
        let source = Path::new(source).canonicalize().with_context(|| source.clone())?;
        let viewer = [get_binary_path(), source.clone().into(), "--watch".into(), "--cc".into(), compiler.into()];
        let measure_baseline = || Some(("no dumps", measure_median(|| measure_command(&compile)).map(|it| it.wall)));
        let name = source.file_name().unwrap_or_default().display();
        print_row(&format!("{name}: first frame"), measure_median(|| measure_first_frame(&viewer)), measure_baseline());
        print_row(&format!("{name}: save to fresh panes"), measure_saves(&viewer, &source), measure_baseline());
    }
    Ok(())
}

fn measure_first_frame(viewer: &[OsString]) -> Result<Measurement> {
    let mut terminal = PtySession::start(viewer)?;
    let elapsed = terminal.wait_until(is_code_visible)?;
    terminal.close(elapsed)
}

/// Each save cancels the compilation of the other passes, as it does while a user edits.
fn measure_saves(viewer: &[OsString], source: &Path) -> Result<Measurement> {
    let (mut terminal, text) = (PtySession::start(viewer)?, fs::read(source)?);
    terminal.wait_until(is_code_visible)?;
    let mut times: Vec<Duration> = Vec::new();
    for build in 2..2 + SAVE_COUNT {
        std::thread::sleep(Duration::from_secs(1));
        terminal.send_key("")?;
        fs::write(source, &text)?;
        times
            .push(terminal.wait_until(|screen| screen.contains(&format!("build {build}")) && is_code_visible(screen))?);
    }
    times.sort();
    terminal.close(times[times.len() / 2])
}
