//! The boundary with C: the table of entry points, and the only code that touches the client's pointers.

mod answer;
pub(crate) mod callback;
pub(crate) mod client;
pub(crate) mod entry_points;
mod functions;

use std::ffi::c_void;
use std::sync::Arc;

use oclair_report::{Finding, Kind};
use opencl_sys::cl_icd::cl_icd_dispatch;

pub(crate) use self::answer::Answer;
pub(crate) use self::functions::{DISPATCH, extension_function};
use crate::context::Context;
use crate::error::{self, Error, Result};
use crate::handle;
use crate::reporter::Reporter;
use crate::settings::Settings;

/// The table that the ICD loader finds through any handle.
#[repr(transparent)]
pub(crate) struct Dispatch(pub cl_icd_dispatch);

// SAFETY: it holds only the addresses of functions, and never changes.
unsafe impl Sync for Dispatch {}

/// The first argument of a call, which leads to its context if it is a handle.
trait Subject: Sized {
    fn address(self) -> Option<usize> {
        None
    }
}

impl Subject for *mut c_void {
    fn address(self) -> Option<usize> {
        Some(self.addr())
    }
}

impl<T> Subject for *const T {}
impl Subject for u32 {}

/// Runs the body of an entry point, and tells of its failure.
fn call<T>(function: &'static str, subject: Option<usize>, body: impl FnOnce() -> Result<T>) -> Result<T> {
    error::contain(body).inspect_err(|error| {
        let context = [subject, error.subject].into_iter().flatten().find_map(handle::context_of);
        explain(context, &format!("`{function}` returned"), error);
    })
}

/// Tells of a failure. The name of its status follows `opening`.
#[cold]
pub(crate) fn explain(context: Option<Arc<Context>>, opening: &str, error: &Error) {
    let message = format!("{opening} {}: {}", error.name, error.reason);
    let _ = error::contain(|| {
        // Programs probe with calls that they expect to fail, so most failures are findings only on request.
        let wanted =
            context.as_ref().map_or(Settings::global().check_api, |context| context.settings().check_api);
        let findings =
            Vec::from_iter((wanted || error.after_release).then(|| Finding::new(Kind::ApiMisuse, &message)));
        match context {
            Some(context) => {
                context.report(findings);
                context.notify(&message);
            }
            None => Reporter::global().report(&findings),
        }
        Ok(())
    });
}
