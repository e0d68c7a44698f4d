use std::sync::Arc;

use strum::VariantArray;

use super::facade::Session;
use crate::correlate::Links;
use crate::database::Function;
use crate::findings::{self, ExecutionTrace, Finding, Kind};

impl Session {
    /// Returns the findings in source order.
    pub fn detect_findings(&self, function: &Function) -> Vec<Finding> {
        self.detect_findings_of_kinds(function, Kind::VARIANTS)
    }

    pub fn detect_findings_of_kinds(&self, function: &Function, kinds: &[Kind]) -> Vec<Finding> {
        findings::detect_findings(function, Arc::new(Links::new(function)), kinds)
    }

    /// Like [`Self::detect_findings`], but keeps the links for later queries about `function`.
    pub fn detect_findings_with_cached_links(&self, function: &Function) -> Arc<[Finding]> {
        findings::detect_findings(function, Links::get(function), Kind::VARIANTS).into()
    }

    /// Executes a finding on the bit patterns in `inputs`, or else on example values.
    pub fn trace_finding(
        &self,
        function: &Function,
        finding: &Finding,
        inputs: Option<&[u128]>,
    ) -> Result<ExecutionTrace, String> {
        findings::trace_finding(function, finding, inputs).map_err(|error| error.to_string())
    }
}
