//! Who launched a kernel, so that its findings can say so.

use oclair_ir::{Access, KernelParameter};
use oclair_launch::Argument;
use oclair_report::{Finding, Kind};

use crate::settings::Settings;

/// The most bytes of a thread's name that Linux keeps.
const SYSTEM_NAME_BYTES: usize = 15;

#[derive(Clone, Default)]
pub(crate) struct Launcher {
    /// Only the host library's launches have one.
    pub tag: Option<u64>,
    pub thread: Option<String>,
    /// The indexes of the arguments that Rust passes by `&`.
    pub shared: Vec<u32>,
}

impl Launcher {
    /// For a client that tells nothing. Only under `oclair run cargo ...` is its thread's name that of a test.
    pub(super) fn this_thread() -> Self {
        thread_local!(static NAME: Option<String> = {
            let is_under_cargo = Settings::global().reports.journal.is_some() && std::env::var_os("CARGO").is_some();
            is_under_cargo.then(system_name).flatten()
        });
        Self { thread: NAME.try_with(Clone::clone).ok().flatten(), ..Self::default() }
    }

    /// Makes the shared arguments read-only, and gives their indexes. One with a restriction of its own keeps that.
    pub(super) fn restrict(&self, arguments: &mut [Argument]) -> Vec<usize> {
        let mut restrict = |index: &usize| match arguments.get_mut(*index) {
            Some(Argument::Buffer(buffer) | Argument::Inside(buffer, _))
                if buffer.access() == Access::ReadWrite =>
            {
                buffer.view(0, buffer.size(), Access::ReadOnly).map(|view| *buffer = view).is_ok()
            }
            _ => false,
        };
        self.shared.iter().map(|&index| index as usize).filter(|index| restrict(index)).collect()
    }

    /// Names the thread, and for the host library words the remedies in its terms.
    pub(super) fn annotate<'a>(
        &self,
        finding: &mut Finding,
        restricted: impl Iterator<Item = &'a KernelParameter>,
    ) {
        finding.threads.extend(self.thread.clone());
        restricted.for_each(|parameter| finding.blame_shared_reference(&parameter.name));
        if self.tag.is_some()
            && finding.kind == Kind::Uninitialized
            && let Some(help) = finding.help.as_mut().filter(|help| help.contains("the buffer"))
        {
            *help += ", or create it with `Device::zeros`";
        }
    }
}

/// A thread that was given no name has that of its process.
fn system_name() -> Option<String> {
    let [own, process] =
        ["/proc/thread-self/comm", "/proc/self/comm"].map(|path| std::fs::read_to_string(path).ok());
    let name = own.filter(|own| Some(own) != process.as_ref())?;
    let name = name.trim_end_matches('\n');
    Some(format!("{name}{}", if name.len() >= SYSTEM_NAME_BYTES { "..." } else { "" }))
}
