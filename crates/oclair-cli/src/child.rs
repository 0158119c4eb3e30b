//! Runs a program so that the command in between makes no difference to signals and exit statuses.

#[cfg(unix)]
pub use unix::{pass_on, run};

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, ExitCode, ExitStatus};

    use nix::sys::resource::{Resource, setrlimit};
    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;
    use signal_hook::consts::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithRawSiginfo;

    /// Runs the program to its end, and forwards the signals that are sent to us.
    pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
        #[cfg(target_os = "linux")]
        end_with_parent(command);
        let mut child = command.spawn()?;
        // Only now, so that the child inherits what was ignored, as under `nohup`.
        let handled = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2];
        let mut signals = SignalsInfo::<WithRawSiginfo>::new(handled)?;
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            for info in signals.wait().filter(|info| info.si_signo != SIGCHLD) {
                // SAFETY: for these signals the field is the sender's id, or 0 if the kernel sent them.
                let from_terminal =
                    matches!(info.si_signo, SIGINT | SIGQUIT) && unsafe { info.si_pid() } == 0;
                // The terminal signals the whole group, so the child has had that one.
                if !from_terminal {
                    let _ =
                        kill(Pid::from_raw(child.id().cast_signed()), Signal::try_from(info.si_signo).ok());
                }
            }
        }
    }

    /// `SIGKILL` cannot be forwarded, so the kernel is asked to do it.
    #[cfg(target_os = "linux")]
    fn end_with_parent(command: &mut Command) {
        let request = || {
            let _ = nix::sys::prctl::set_pdeathsig(Signal::SIGKILL);
            Ok(())
        };
        // SAFETY: between `fork` and `exec` the closure makes one system call, and neither allocates nor locks.
        unsafe { std::os::unix::process::CommandExt::pre_exec(command, request) };
    }

    /// Ends as the child did: with its status, or by its signal.
    pub fn pass_on(status: ExitStatus) -> ExitCode {
        let Some(signal) = status.signal() else { return (status.code().unwrap_or(1) as u8).into() };
        // A core dump of ours would replace the child's.
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        (128 + signal as u8).into()
    }
}

/// Runs the program to its end.
#[cfg(not(unix))]
pub fn run(command: &mut std::process::Command) -> std::io::Result<std::process::ExitStatus> {
    command.status()
}

/// Ends with the child's status, which may not fit an `ExitCode`.
#[cfg(not(unix))]
pub fn pass_on(status: std::process::ExitStatus) -> std::process::ExitCode {
    std::process::exit(status.code().unwrap_or(1))
}
