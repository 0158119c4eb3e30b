//! Standard input and output, and Ctrl-C.

use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::atomic::AtomicBool;

/// Set by Ctrl-C while a [`CtrlC`] lives.
pub static INTERRUPT: AtomicBool = AtomicBool::new(false);

/// Where commands come from: an editor with history on a terminal, and else plain lines.
pub struct Input {
    pub is_terminal: bool,
    #[cfg(feature = "line-editing")]
    editor: Option<rustyline::DefaultEditor>,
}

impl Default for Input {
    fn default() -> Self {
        let is_terminal = io::stdin().is_terminal();
        Self {
            is_terminal,
            #[cfg(feature = "line-editing")]
            editor: is_terminal.then(rustyline::DefaultEditor::new).and_then(Result::ok),
        }
    }
}

impl Input {
    /// The next line, or `None` at the end. The prompt shows only on a terminal.
    pub fn read(&mut self, prompt: &str) -> Option<String> {
        #[cfg(feature = "line-editing")]
        if let Some(editor) = &mut self.editor {
            return match editor.readline(prompt) {
                Ok(line) => {
                    let _ = editor.add_history_entry(&line);
                    Some(line)
                }
                Err(rustyline::error::ReadlineError::Interrupted) => Some(String::new()),
                Err(_) => None,
            };
        }
        if self.is_terminal {
            write(prompt);
        }
        let mut line = Vec::new();
        let count = io::stdin().lock().read_until(b'\n', &mut line).ok()?;
        (count > 0).then(|| String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').into())
    }
}

/// Writes to standard output. There is nowhere to report a failure.
pub fn write(text: impl AsRef<[u8]>) {
    let mut out = io::stdout().lock();
    let _ = out.write_all(text.as_ref()).and_then(|()| out.flush());
}

#[cfg(unix)]
pub use unix::CtrlC;

#[cfg(unix)]
mod unix {
    use std::sync::atomic::Ordering;

    use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

    /// Takes `SIGINT` from the program for as long as it lives.
    pub struct CtrlC(Option<SigAction>);

    impl CtrlC {
        pub fn catch() -> Self {
            extern "C" fn note(_: std::ffi::c_int) {
                super::INTERRUPT.store(true, Ordering::Relaxed);
            }
            let action = SigAction::new(SigHandler::Handler(note), SaFlags::SA_RESTART, SigSet::empty());
            // SAFETY: the handler only stores to an atomic.
            Self(unsafe { sigaction(Signal::SIGINT, &action) }.ok())
        }
    }

    impl Drop for CtrlC {
        fn drop(&mut self) {
            if let Some(previous) = &self.0 {
                // SAFETY: it puts back what the program had.
                let _ = unsafe { sigaction(Signal::SIGINT, previous) };
            }
        }
    }
}

/// Elsewhere Ctrl-C ends the program, as it does without the debugger.
#[cfg(not(unix))]
pub struct CtrlC;

#[cfg(not(unix))]
impl CtrlC {
    pub fn catch() -> Self {
        Self
    }
}
