//! `oclair triage`, which the pytest plugin runs after a test that had findings.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use oclair_report::{Colors, Finding, Findings, Kind, Variants};
use oclair_runtime::reporter::journal;
use oclair_runtime::settings::Settings;
use serde_json::json;
use strum::IntoEnumIterator;

use crate::output;

#[derive(Args)]
pub struct Triage {
    /// A kind of finding that the test allows
    #[arg(long, value_name = "KIND", value_parser = kind)]
    allow: Vec<Kind>,
}

fn kind(name: &str) -> Result<Kind, String> {
    name.parse().map_err(|_| {
        format!("the kinds are {}", Vec::from_iter(Kind::iter().map(|it| it.to_string())).join(", "))
    })
}

impl Triage {
    /// Empties the test's journal, hands what is not allowed to `oclair run` for its reports, and prints it as JSON.
    pub fn execute(self) -> Result<ExitCode> {
        let reports = &Settings::global().reports;
        let journals = reports.test_journal.as_ref().zip(reports.journal.as_ref());
        let (own, parents) = journals.context("only `pytest --oclair` runs this command")?;
        let mut findings = journal::drain(own)?;
        findings.retain(|finding| !reports.suppressions.cover(finding));
        let kinds = BTreeSet::from_iter(findings.iter().map(|finding| finding.kind.to_string()));
        findings.retain(|finding| !self.allow.contains(&finding.kind));
        journal::append(&journal::of_shown(parents), &findings)?;

        let mut variants = Variants::default();
        let merged =
            Findings::from_iter(findings.iter().map(|finding| variants.resolve(finding).into_owned()));
        let describe = |finding: &Finding| json!({ "fails": reports.fails(finding), "text": finding.render(Colors::Off) });
        let answer = json!({ "kinds": kinds, "findings": Vec::from_iter(merged.iter().map(describe)) });
        output::to_stdout(|out| writeln!(out, "{answer}"))?;
        Ok(ExitCode::SUCCESS)
    }
}
