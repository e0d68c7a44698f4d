//! One-line summaries for the viewer's lists and header.

use std::path::Path;

use itertools::Itertools;

use crate::database::{Function, Unit};
use crate::driver::SourceLanguage;
use crate::findings::render::render_title;
use crate::findings::{Finding, Kind};
use crate::session::facade::Session;
use crate::text::Location;

pub struct FindingSummary {
    pub kind: Kind,
    pub title: String,
    /// `LINE:COLUMN`, as far as they are known, after the file name if it is a header.
    pub position: String,
    pub verdict: String,
    /// The symbol or other name that selects the finding, unless the title has it.
    pub subject: String,
    pub is_refuted: bool,
}

pub struct FunctionSummary {
    pub findings: Vec<FindingSummary>,
    /// The label of the first pass at which the other build differs.
    pub divergent_pass: Option<String>,
}

impl FindingSummary {
    pub fn from_finding(finding: &Finding) -> FindingSummary {
        let numbers = finding.location.iter().flat_map(|location| [Some(location.line), location.column]);
        let header_name = finding.location.as_ref().and_then(find_header_name);
        let title = render_title(finding);
        FindingSummary {
            kind: finding.kind(),
            subject: finding.get_subject().filter(|subject| !title.contains(subject)).unwrap_or_default().to_owned(),
            title,
            position: header_name.map_or_default(|name| format!("{name}:")) + &numbers.flatten().join(":"),
            verdict: finding.check().map_or_default(ToString::to_string),
            is_refuted: finding.is_refuted(),
        }
    }
}

/// Returns the file name of `location`, without its directory, if it is a header.
pub fn find_header_name(location: &Location) -> Option<&str> {
    let path = Path::new(location.file.as_str());
    let is_header = SourceLanguage::from_path(path).is_none()
        || path.extension().is_some_and(|it| it.to_string_lossy().starts_with('h'));
    path.file_name()?.to_str().filter(|_| is_header)
}

/// Returns the words of a description such as `i686 GCC 12.2.0 -O2`, the most important first. Empty if `unit` has no
/// manifest.
pub fn describe_compiler(unit: &Unit) -> Vec<&str> {
    unit.manifest().map_or_default(|manifest| {
        let architecture = manifest.machine.split('-').next().unwrap_or_default();
        [architecture, &manifest.compiler].into_iter().chain(manifest.flags.iter().map(String::as_str)).collect()
    })
}

impl Session {
    pub fn summarize_function(&self, function: &Function, other: Option<&Session>) -> FunctionSummary {
        let findings = self.detect_findings(function).iter().map(FindingSummary::from_finding).collect();
        FunctionSummary { findings, divergent_pass: other.and_then(|other| self.describe_divergence(function, other)) }
    }
}
