//! The line that CPython is running on this thread.
//!
//! PyOpenCL releases the GIL around many calls, and taking it could deadlock. But a thread's frames do not change
//! while it is in a call, so this reads them directly, as sampling profilers do. It only uses those of CPython's
//! functions that neither allocate nor count references, and only on releases whose layout it knows.

#![allow(unsafe_code)]

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub(super) use linux::current_line;

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
pub(super) fn current_line() -> Option<(std::sync::Arc<str>, u32)> {
    None
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod linux {
    use std::ffi::{CStr, c_char, c_int};
    use std::sync::{Arc, OnceLock};

    /// The address of an object, a frame or a thread's state.
    type Address = usize;

    const MAX_FRAMES: usize = 32;
    const MAX_PATH: usize = 1024;
    /// The offset of every object's type.
    const TYPE: usize = 8;

    /// Offsets in CPython's structs, which stay the same within a minor version.
    struct Layout {
        /// The pointers that lead from a thread's state to its innermost frame.
        to_frame: &'static [usize],
        previous: usize,
        code: usize,
        file_name: usize,
    }

    enum LineOf {
        Frame(unsafe extern "C" fn(Address) -> c_int),
        /// Takes a code object and the offset of an instruction. Only 3.11 has no function for a frame.
        Instruction(unsafe extern "C" fn(Address, c_int) -> c_int),
    }

    struct Python {
        layout: Layout,
        line_of: LineOf,
        code_type: Address,
        string_type: Address,
        is_initialized: unsafe extern "C" fn() -> c_int,
        has_gil: unsafe extern "C" fn() -> c_int,
        this_thread: unsafe extern "C" fn() -> Address,
        length: unsafe extern "C" fn(Address) -> isize,
        copy_characters: unsafe extern "C" fn(Address, *mut u32, isize, c_int) -> *mut u32,
    }

    /// The file and the line of the innermost frame outside PyOpenCL.
    pub fn current_line() -> Option<(Arc<str>, u32)> {
        static PYTHON: OnceLock<Option<Python>> = OnceLock::new();
        // Not `get_or_init`, whose lock a forked child could inherit held.
        if PYTHON.get().is_none() {
            let _ = PYTHON.set(Python::find());
        }
        PYTHON.get()?.as_ref()?.current_line()
    }

    /// # Safety
    /// `T` is the type of the symbol: a function pointer, or the address of a variable.
    unsafe fn symbol<T: Copy>(name: &CStr) -> Option<T> {
        // SAFETY: the name is a C string, and the caller vouches for the type.
        unsafe {
            let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            // The client must not take a miss for an error of its own.
            libc::dlerror();
            (!address.is_null()).then(|| std::mem::transmute_copy(&address))
        }
    }

    /// # Safety
    /// There is a pointer at that offset.
    unsafe fn follow(address: Address, offset: usize) -> Option<Address> {
        // SAFETY: the caller's promise.
        Some(unsafe { *((address + offset) as *const Address) }).filter(|&it| it != 0)
    }

    impl Python {
        fn find() -> Option<Self> {
            // SAFETY: each type is that of CPython's headers, and the version is a static string.
            unsafe {
                let version = symbol::<unsafe extern "C" fn() -> *const c_char>(c"Py_GetVersion")?();
                let version = CStr::from_ptr(version).to_str().ok()?;
                let (minor, patch) = version.strip_prefix("3.")?.split(' ').next()?.split_once('.')?;
                // Pre-releases, and builds without the GIL or that trace references, have other layouts.
                let traces_references = matches!(minor, "10" | "11" | "12")
                    && symbol::<Address>(c"_Py_ForgetReference").is_some();
                if patch.trim_end_matches('+').parse::<u32>().is_err()
                    || version.contains("free-threading")
                    || traces_references
                {
                    return None;
                }
                let layout = match minor {
                    "10" => Layout { to_frame: &[24], previous: 24, code: 32, file_name: 104 },
                    "11" => Layout { to_frame: &[56, 8], previous: 48, code: 32, file_name: 112 },
                    "12" => Layout { to_frame: &[56, 0], previous: 8, code: 0, file_name: 112 },
                    "13" | "14" | "15" => Layout { to_frame: &[72], previous: 8, code: 0, file_name: 112 },
                    _ => return None,
                };
                let line_of = match minor {
                    "10" => LineOf::Frame(symbol(c"PyFrame_GetLineNumber")?),
                    "11" => LineOf::Instruction(symbol(c"PyCode_Addr2Line")?),
                    _ => LineOf::Frame(symbol(c"PyUnstable_InterpreterFrame_GetLine")?),
                };
                Some(Self {
                    layout,
                    line_of,
                    code_type: symbol(c"PyCode_Type")?,
                    string_type: symbol(c"PyUnicode_Type")?,
                    is_initialized: symbol(c"Py_IsInitialized")?,
                    has_gil: symbol(c"PyGILState_Check")?,
                    this_thread: symbol(c"PyGILState_GetThisThreadState")?,
                    length: symbol(c"PyUnicode_GetLength")?,
                    copy_characters: symbol(c"PyUnicode_AsUCS4")?,
                })
            }
        }

        fn current_line(&self) -> Option<(Arc<str>, u32)> {
            // SAFETY: the first three functions need no GIL. The frames are this thread's, and each keeps its code
            // alive. Only the main thread, as it ends the interpreter, frees another's, and it needs the GIL.
            unsafe {
                if (self.is_initialized)() == 0
                    || (self.has_gil)() == 0 && !oclair_api::process::thread::is_main()
                {
                    return None;
                }
                let thread = Some((self.this_thread)()).filter(|&state| state != 0)?;
                let first = self.layout.to_frame.iter().try_fold(thread, |at, &offset| follow(at, offset));
                let frames = std::iter::successors(first, |&frame| follow(frame, self.layout.previous));
                frames.take(MAX_FRAMES).find_map(|frame| self.line_of(frame))
            }
        }

        /// # Safety
        /// The frame is one of this thread's.
        unsafe fn line_of(&self, frame: Address) -> Option<(Arc<str>, u32)> {
            /// In 3.11: a frame's last instruction, and a code object's first.
            const INSTRUCTION: (usize, usize) = (56, 184);
            // SAFETY: each object's type is checked before it is used, and the buffer holds the whole string.
            unsafe {
                // Since 3.14 the low bits are a tag.
                let code = Some(follow(frame, self.layout.code)? & !3).filter(|&code| code != 0)?;
                let name = (follow(code, TYPE)? == self.code_type)
                    .then(|| follow(code, self.layout.file_name))??;
                let length = (follow(name, TYPE)? == self.string_type).then(|| (self.length)(name))?;
                let mut buffer = [0; MAX_PATH];
                let characters = buffer.get_mut(..usize::try_from(length).ok()?)?;
                (self.copy_characters)(name, characters.as_mut_ptr(), length, 0);
                let file: String = characters.iter().map(|&it| char::from_u32(it)).collect::<Option<_>>()?;
                if is_wrapper(&file) {
                    return None;
                }
                let line = match self.line_of {
                    LineOf::Frame(line_of) => line_of(frame),
                    LineOf::Instruction(line_of) => line_of(
                        code,
                        follow(frame, INSTRUCTION.0)?.wrapping_sub(code + INSTRUCTION.1) as c_int,
                    ),
                };
                Some((file.into(), u32::try_from(line).ok().filter(|&line| line > 0)?))
            }
        }
    }

    fn is_wrapper(file: &str) -> bool {
        let is_generated = file.starts_with('<') && !matches!(file, "<string>" | "<stdin>");
        let is_in = |package| {
            file.contains(&format!("-packages/{package}/")) || file.rsplit('/').nth(1) == Some(package)
        };
        is_generated || ["pyopencl", "pytools"].into_iter().any(is_in)
    }
}
