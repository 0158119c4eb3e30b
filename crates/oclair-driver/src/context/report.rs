//! Where a context's findings and failures go: to its observers, to the client, or to the reporter.

use oclair_api::Error;
use oclair_report::{Finding, Findings, Kind};
use oclair_sim::Footprint;

use super::Context;
use crate::call_site::CallSite;
use crate::happens_before::CommandOrder;
use crate::reporter::Reporter;
use crate::schedule::Origin;
use crate::settings::Settings;

impl Context {
    pub fn report(&self, findings: Vec<Finding>) {
        self.report_tagged(findings, None);
    }

    /// `tag` is what the client called the launch that has the findings.
    fn report_tagged(&self, mut findings: Vec<Finding>, tag: Option<u64>) {
        if findings.is_empty() {
            return;
        }
        place_at_this_call(&mut findings);
        let settings = self.settings();
        findings.retain(|finding| !settings.reports.suppressions.cover(finding));
        findings.iter().for_each(|finding| settings.launch.observers.notify_finding(finding));
        self.client_findings.with(|kept| {
            if let Some(kept) = kept {
                // A client takes what it gets for a failure, so mere warnings go to the reporter.
                let fails = |finding: &mut Finding| finding.severity.fails(settings.reports.deny_warnings);
                kept.entry(tag).or_default().extend(findings.extract_if(.., fails));
            }
        });
        Reporter::global().report(&findings);
    }

    /// Reports the findings that the client can no longer wait for or take.
    pub fn report_remaining(&self) {
        self.end_remaining();
        self.report_deferred();
        let untaken = self.client_findings.with(|kept| kept.as_mut().map(std::mem::take));
        let untaken = untaken.unwrap_or_default().into_values().flat_map(Findings::into_vec);
        Reporter::global().report(&Vec::from_iter(untaken));
    }

    /// Reports the findings that were deferred. The host is about to learn that commands have ended.
    pub fn report_deferred(&self) {
        self.report(self.hazards.take_deferred());
    }

    /// Whether a command can race with another, so that its footprint is worth recording.
    pub fn needs_footprint(&self, order: &CommandOrder) -> bool {
        order.may_overlap && self.settings().launch.checks.races
    }

    /// Reports a command's findings, and its race with an earlier command if it has one.
    pub fn report_command(
        &self,
        order: &CommandOrder,
        origin: Origin,
        footprint: Footprint,
        mut findings: Vec<Finding>,
        tag: Option<u64>,
    ) {
        let is_suppressed = |finding: &Finding| self.settings().reports.suppressions.cover(finding);
        self.hazards.check(order, origin, footprint, &mut findings, is_suppressed);
        self.report_tagged(findings, tag);
    }
}

/// Gives the findings that have no place that of the client's call.
fn place_at_this_call(findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| finding.locations.is_empty()) {
        finding.locations.push(CallSite::current_location());
    }
}

/// Reports a call or a command that failed, and passes the message to the context's callback.
pub(crate) fn report_failure(context: Option<&Context>, message: &str, error: &Error) {
    // Programs probe with calls that they expect to fail, so most failures are findings only on request.
    let wanted = context.map_or(Settings::global().check_api, |context| context.settings().check_api);
    let mut findings =
        Vec::from_iter((wanted || error.is_misuse).then(|| Finding::new(Kind::ApiMisuse, message)));
    let Some(context) = context else {
        place_at_this_call(&mut findings);
        return Reporter::global().report(&findings);
    };
    context.report(findings);
    if let Some(callback) = &context.callback {
        callback.call(message);
    }
}
