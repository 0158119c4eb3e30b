//! Runs a program so that the command in between makes no difference to signals and exit statuses.

#[cfg(unix)]
pub use unix::{exit_like, run, terminate};
#[cfg(windows)]
pub use windows::{exit_like, run, terminate};

#[cfg(unix)]
mod unix {
    use std::ffi::c_int;
    use std::io;
    use std::mem::MaybeUninit;
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Child, Command, ExitCode, ExitStatus};

    use nix::libc;
    use nix::sys::resource::{Resource, setrlimit};
    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;
    use signal_hook::consts::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithRawSiginfo;

    /// Runs the program to its end, and forwards the signals that are sent to us.
    pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
        let handled = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2];
        prepare(command, handled.into_iter().filter(|&signal| is_ignored(signal)).collect());
        // Before the child starts, since it may at once tell someone that it is ready for signals.
        let mut signals = SignalsInfo::<WithRawSiginfo>::new(handled)?;
        let mut child = command.spawn()?;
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
                    send(&child, Signal::try_from(info.si_signo).ok());
                }
            }
        }
    }

    /// Ends a child in a way that lets it tidy up. It must not have been waited for, or its id may be another's.
    pub fn terminate(child: &mut Child) {
        send(child, Some(Signal::SIGTERM));
    }

    fn send(child: &Child, signal: Option<Signal>) {
        let _ = kill(Pid::from_raw(child.id().cast_signed()), signal);
    }

    fn is_ignored(signal: c_int) -> bool {
        let mut action = MaybeUninit::<libc::sigaction>::zeroed();
        // SAFETY: with no new action this only reads the current one, and zeros are an action too.
        unsafe {
            libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr());
            action.assume_init().sa_sigaction == libc::SIG_IGN
        }
    }

    /// Has the child ignore what we were started ignoring, as under `nohup`.
    fn prepare(command: &mut Command, ignored: Vec<c_int>) {
        let in_child = move || {
            for &signal in &ignored {
                // SAFETY: no handler is installed.
                unsafe { libc::signal(signal, libc::SIG_IGN) };
            }
            // `SIGKILL` cannot be forwarded, so the kernel is asked to do it.
            #[cfg(target_os = "linux")]
            let _ = nix::sys::prctl::set_pdeathsig(Signal::SIGKILL);
            Ok(())
        };
        // SAFETY: between `fork` and `exec` the closure makes only system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(in_child) };
    }

    /// Ends as the child did: with its status, or by its signal.
    pub fn exit_like(status: ExitStatus) -> ExitCode {
        let Some(signal) = status.signal() else { return (status.code().unwrap_or(1) as u8).into() };
        // A core dump of ours would replace the child's.
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        (128 + signal as u8).into()
    }
}

#[cfg(windows)]
mod windows {
    use std::io;
    use std::process::{Child, Command, ExitCode, ExitStatus};

    use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;

    /// Runs the program to its end.
    pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
        let mut child = command.spawn()?;
        // Ctrl-C goes to every process of the console, and we have to outlive the child. It is ignored only now,
        // since the child would inherit that.
        // SAFETY: without a handler, this only sets a flag.
        unsafe { SetConsoleCtrlHandler(None, 1) };
        child.wait()
    }

    /// Windows has no signal that asks a process to end.
    pub fn terminate(child: &mut Child) {
        let _ = child.kill();
    }

    /// Ends with the child's status, which may not fit an `ExitCode`.
    pub fn exit_like(status: ExitStatus) -> ExitCode {
        std::process::exit(status.code().unwrap_or(1))
    }
}
