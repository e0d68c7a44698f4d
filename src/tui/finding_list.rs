//! A function's findings with the user's filter and current finding, as several components display them.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::session::{Finding, Kind, PassId};

/// Findings are identified by their index in the unfiltered list.
#[derive(Default)]
pub struct FindingList {
    /// `None` until a job has detected them.
    findings: Option<Arc<[Finding]>>,
    by_pass: HashMap<PassId, Vec<usize>>,
    /// One finding for each sign that a pass has. A frame must not visit every finding of a large function.
    signs_by_pass: HashMap<PassId, Vec<usize>>,
    kinds: Vec<Kind>,
    filter: Option<Kind>,
    listed_indices: Vec<usize>,
    current_index: Option<usize>,
}

impl FindingList {
    pub fn new(filter: Option<Kind>) -> FindingList {
        FindingList { filter, ..FindingList::default() }
    }

    pub fn load(&mut self, findings: Arc<[Finding]>, by_pass: HashMap<PassId, Vec<usize>>) {
        let get_sign = |&index: &usize| (findings[index].kind(), findings[index].is_refuted());
        let list_signs =
            |indices: &[usize]| indices.iter().copied().unique_by(get_sign).sorted_by_key(get_sign).collect();
        self.signs_by_pass = by_pass.iter().map(|(&pass, indices)| (pass, list_signs(indices))).collect();
        self.kinds = findings.iter().map(Finding::kind).unique().sorted().collect();
        (self.findings, self.by_pass) = (Some(findings), by_pass);
        self.set_filter(self.filter);
    }

    pub fn findings(&self) -> Option<&Arc<[Finding]>> {
        self.findings.as_ref()
    }

    pub fn as_slice(&self) -> &[Finding] {
        self.findings.as_deref().unwrap_or_default()
    }

    pub fn filter(&self) -> Option<Kind> {
        self.filter
    }

    pub fn set_filter(&mut self, filter: Option<Kind>) {
        self.filter = filter;
        self.listed_indices = (0..self.as_slice().len()).filter(|&index| self.get_listed(index).is_some()).collect();
    }

    pub fn matches_filter(&self, kind: Kind) -> bool {
        self.filter.is_none_or(|filter| filter == kind)
    }

    /// The finding at `index`, unless the filter hides it.
    pub fn get_listed(&self, index: usize) -> Option<&Finding> {
        self.as_slice().get(index).filter(|finding| self.matches_filter(finding.kind()))
    }

    /// The indices of the findings that pass the filter, ascending.
    pub fn listed_indices(&self) -> &[usize] {
        &self.listed_indices
    }

    /// The listed findings that `pass` is responsible for.
    pub fn iter_by_pass(&self, pass: PassId) -> impl Iterator<Item = &Finding> {
        self.by_pass.get(&pass).into_iter().flatten().filter_map(|&index| self.get_listed(index))
    }

    /// One listed finding of `pass` for each kind, and one more for the refuted ones.
    pub fn iter_signs(&self, pass: PassId) -> impl Iterator<Item = &Finding> {
        self.signs_by_pass.get(&pass).into_iter().flatten().filter_map(|&index| self.get_listed(index))
    }

    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    pub fn current_index(&self) -> Option<usize> {
        self.current_index
    }

    pub fn set_current_index(&mut self, index: Option<usize>) {
        self.current_index = index;
    }

    pub fn get_current(&self) -> Option<&Finding> {
        self.as_slice().get(self.current_index?)
    }

    /// The position of the current finding in [`Self::listed_indices`].
    pub fn find_current_position(&self) -> Option<usize> {
        self.listed_indices.binary_search(&self.current_index?).ok()
    }
}
