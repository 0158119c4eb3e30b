//! Recognises one defect in several programs that were generated from one template.
//!
//! There the offending line has the same text, but its number and its kernel's name may differ. Within one
//! program, equal lines are separate places to fix, so they stay apart.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::merge::Identity;
use super::{Finding, Kind, Location, Severity};

/// The defects seen so far, each as the first program to have it showed it.
#[derive(Debug, Default)]
pub struct Variants {
    defects: Vec<Defect>,
    by_identity: BTreeMap<Identity, usize>,
    by_fingerprint: BTreeMap<Fingerprint, Vec<usize>>,
}

#[derive(Debug)]
struct Defect {
    first: Finding,
    programs: BTreeSet<u64>,
}

/// What the variants of one defect share.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Fingerprint {
    kind: Kind,
    severity: Severity,
    /// It names the object and what happened to it. Sizes and indices vary, so they are left out.
    message: Vec<String>,
    lines: BTreeSet<(String, String)>,
}

impl Variants {
    /// `finding` itself or, if another program had the same defect first, a repeat of that program's finding.
    pub fn resolve<'a>(&mut self, finding: &'a Finding) -> Cow<'a, Finding> {
        let Some(program) = finding.program.filter(|_| finding.is_in_kernel_source()) else {
            return Cow::Borrowed(finding);
        };
        let identity = Identity::of(finding);
        let index =
            self.by_identity.get(&identity).copied().unwrap_or_else(|| self.find_or_add(finding, program));
        let Defect { first, programs } = &mut self.defects[index];
        programs.insert(program);
        let is_first = Identity::of(first) == identity;
        self.by_identity.insert(identity, index);
        if is_first {
            return Cow::Borrowed(finding);
        }
        let other_kernels =
            (finding.kernel != first.kernel).then(|| finding.kernel.clone()).into_iter().collect();
        let (count, threads) = (finding.count, finding.threads.clone());
        Cow::Owned(Finding { count, other_kernels, threads, ..first.clone() })
    }

    fn find_or_add(&mut self, finding: &Finding, program: u64) -> usize {
        let similar = self.by_fingerprint.entry(Fingerprint::of(finding)).or_default();
        let is_variant = |defect: &Defect| {
            !defect.programs.contains(&program)
                && main_places(finding).all(|at| main_places(&defect.first).any(|other| overlap(at, other)))
        };
        let variants = similar.iter().copied().filter(|&index| is_variant(&self.defects[index]));
        variants.min_by_key(|&index| self.defects[index].first.kernel != finding.kernel).unwrap_or_else(
            || {
                similar.push(self.defects.len());
                self.defects.push(Defect { first: finding.clone(), programs: BTreeSet::new() });
                self.defects.len() - 1
            },
        )
    }
}

impl Fingerprint {
    fn of(finding: &Finding) -> Self {
        let words = finding.message.split(|it: char| !it.is_alphanumeric() && it != '_');
        let words = words.filter(|word| word.starts_with(|it: char| !it.is_ascii_digit()));
        Self {
            kind: finding.kind,
            severity: finding.severity,
            message: words.map(|word| if word == "byte" { "bytes" } else { word }.into()).collect(),
            lines: main_places(finding)
                .map(|at| (at.as_compiled().0.into(), without_spaces(&at.source)))
                .collect(),
        }
    }
}

/// The place, or both accesses of a race. Further places depend on the launch's size.
fn main_places(finding: &Finding) -> impl Iterator<Item = &Location> {
    finding.locations.iter().take(2)
}

fn without_spaces(line: &str) -> String {
    line.split_whitespace().collect()
}

/// Whether two places mark some of the same text. The marks need not be equal, since a copy of a struct is
/// marked more widely than a load of a scalar.
fn overlap(a: &Location, b: &Location) -> bool {
    let marked = |at: &Location| {
        [at.column, at.end_column]
            .map(|column| at.source_before(column).filter(|it| !it.is_whitespace()).count())
    };
    let ([a_start, a_end], [b_start, b_end]) = (marked(a), marked(b));
    without_spaces(&a.source) == without_spaces(&b.source) && a_start < b_end && b_start < a_end
}
