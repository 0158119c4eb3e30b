//! Folds repeats of a defect into one finding, whichever thread, launch or process they come from.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::{Finding, Kind, Location, Severity};

/// Distinct findings, sorted by place. What it holds does not depend on the order of adding.
#[derive(Clone, Debug, Default)]
pub struct Findings(BTreeMap<Identity, Finding>);

/// What repeats of one defect share. The fields are in sorting order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    /// File, line, column and text. The text distinguishes programs that were built under one name.
    places: Vec<(String, u32, u32, String)>,
    kind: Kind,
    /// An error is news even where there has been a warning.
    severity: Severity,
    kernel: String,
    /// Only for a defect of the host program, since one call can be wrong in many ways.
    message: Option<String>,
}

impl Identity {
    pub fn of(finding: &Finding) -> Self {
        let text = |at: &Location| at.function.as_ref().unwrap_or(&at.source).clone();
        let places = finding.locations.iter();
        let mut places: Vec<_> = places.map(|at| (at.file.clone(), at.line, at.column, text(at))).collect();
        // Either access of a race may come first.
        places.sort();
        let message = (!finding.is_in_kernel_source()).then(|| finding.message.clone());
        Self {
            places,
            kind: finding.kind,
            severity: finding.severity,
            kernel: finding.kernel.clone(),
            message,
        }
    }
}

/// Of two repeats, the lower rank gives the details.
fn rank(finding: &Finding) -> impl Ord {
    let work_item = finding.work_item.map_or([u64::MAX; 3], |[x, y, z]| [z, y, x]);
    (work_item, &finding.message, &finding.locations, &finding.notes, &finding.help)
}

impl Findings {
    /// Adds a finding. A repeat adds to the count, and the lowest work-item gives the details.
    pub fn add(&mut self, mut finding: Finding) {
        match self.0.entry(Identity::of(&finding)) {
            Entry::Vacant(entry) => {
                entry.insert(finding);
            }
            Entry::Occupied(entry) => {
                let known = entry.into_mut();
                let count = known.count.saturating_add(finding.count);
                if rank(&finding) < rank(known) {
                    std::mem::swap(known, &mut finding);
                }
                known.other_kernels.append(&mut finding.other_kernels);
                known.threads.append(&mut finding.threads);
                known.count = count;
            }
        }
    }

    /// Whether `finding` repeats one that is here.
    pub fn contains(&self, finding: &Finding) -> bool {
        self.0.contains_key(&Identity::of(finding))
    }

    /// The number of distinct findings.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The findings, by file, line, column, kind and kernel.
    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.0.values()
    }

    /// The findings, in the order of [`Self::iter`].
    pub fn into_vec(self) -> Vec<Finding> {
        self.0.into_values().collect()
    }
}

impl Extend<Finding> for Findings {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        findings.into_iter().for_each(|finding| self.add(finding));
    }
}

impl FromIterator<Finding> for Findings {
    fn from_iter<I: IntoIterator<Item = Finding>>(findings: I) -> Self {
        let mut merged = Self::default();
        merged.extend(findings);
        merged
    }
}
