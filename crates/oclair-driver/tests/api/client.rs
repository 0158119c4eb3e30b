//! Just enough of a client to keep the tests short.

pub use std::ffi::{CStr, CString, c_char, c_void};
pub use std::ptr::{null, null_mut};
use std::sync::Mutex;

use oclair_observe::extension;
use oclair_report::{Finding, json_lines};
pub use opencl_sys::*;

pub type Handle = *mut c_void;

/// Calls a function of the table.
macro_rules! cl {
    ($name:ident($($argument:expr),*)) => {{
        let function = oclair_driver::functions().$name.unwrap();
        #[allow(unused_unsafe)]
        // SAFETY: each test passes pointers that are good for what it says of them.
        unsafe { function($($argument),*) }
    }};
}

/// Calls a function that must succeed.
macro_rules! ok {
    ($($call:tt)*) => { assert_eq!(cl!($($call)*), CL_SUCCESS) };
}

/// Calls a function whose last parameter is `errcode_ret`.
macro_rules! create {
    ($name:ident($($argument:expr),*)) => {{
        let mut status = 1;
        let made = cl!($name($($argument,)* &mut status));
        if status == CL_SUCCESS { Ok(made) } else { Err(status) }
    }};
}

/// Calls a `clEnqueue...` function with a wait list, and gives its event.
macro_rules! enqueue {
    ($name:ident($($argument:expr),*)) => { enqueue!($name($($argument),*), &[]) };
    ($name:ident($($argument:expr),*), $after:expr) => {{
        let (after, mut event): (&[Handle], _) = ($after, null_mut());
        let list = if after.is_empty() { null() } else { after.as_ptr() };
        let status = cl!($name($($argument,)* after.len() as u32, list, &mut event));
        if status == CL_SUCCESS { Ok(event) } else { Err(status) }
    }};
}

/// Calls a `clGet...Info` function, and gives the answer as a list of the type asked for.
macro_rules! query {
    ($type:ty, $name:ident($($argument:expr),*)) => {{
        let mut size = 0;
        match cl!($name($($argument,)* 0, null_mut(), &mut size)) {
            CL_SUCCESS => {
                assert_eq!(size % size_of::<$type>(), 0);
                let mut values = vec![<$type>::default(); size / size_of::<$type>()];
                ok!($name($($argument,)* size, values.as_mut_ptr().cast(), null_mut()));
                Ok(values)
            }
            status => Err(status),
        }
    }};
}

macro_rules! query_text {
    ($($call:tt)*) => {
        CString::from_vec_with_nul(query!(u8, $($call)*).unwrap()).unwrap().into_string().unwrap()
    };
}

/// A context over every device, with a queue on the first. It captures its findings.
#[derive(Clone, Copy)]
pub struct Client {
    pub device: Handle,
    pub context: Handle,
    pub queue: Handle,
    /// What the context's callback has heard.
    pub heard: &'static Mutex<Vec<String>>,
}

// SAFETY: the API may be called from any thread.
unsafe impl Sync for Client {}

impl Client {
    pub fn new() -> Self {
        let client = Self::printing();
        // SAFETY: the type goes with the name, and the context is valid.
        let status =
            unsafe { extension::<extension::CaptureFindings>(extension::CAPTURE_FINDINGS)(client.context) };
        assert_eq!(status, CL_SUCCESS);
        client
    }

    /// One without the `host` checker, so that it shares memory with the device and sees each command end at once.
    pub fn immediate() -> Self {
        let client = Self::new();
        assert_eq!(
            client.set_option(c"checks", c"memory,races,barriers,uninitialized,arithmetic"),
            CL_SUCCESS
        );
        client
    }

    /// One that leaves its findings to the driver.
    pub fn printing() -> Self {
        extern "C" fn hear(message: *const c_char, _: *const c_void, _: usize, heard: Handle) {
            borrow::<Mutex<Vec<String>>>(heard).lock().unwrap().push(string(message));
        }
        /// Keeps them reachable, so that a leak check passes.
        static ALL_HEARD: Mutex<Vec<&Mutex<Vec<String>>>> = Mutex::new(Vec::new());
        let heard = &*Box::leak(Box::default());
        ALL_HEARD.lock().unwrap().push(heard);
        let context =
            create!(clCreateContextFromType(null(), CL_DEVICE_TYPE_ALL, Some(hear), lend(heard))).unwrap();
        let device = query!(Handle, clGetContextInfo(context, CL_CONTEXT_DEVICES)).unwrap()[0];
        Self { device, context, queue: create!(clCreateCommandQueue(context, device, 0)).unwrap(), heard }
    }

    pub fn release(self) {
        ok!(clReleaseCommandQueue(self.queue));
        ok!(clReleaseContext(self.context));
    }

    pub fn with_queue(self, flags: cl_command_queue_properties) -> Self {
        Self { queue: create!(clCreateCommandQueue(self.context, self.device, flags)).unwrap(), ..self }
    }

    pub fn buffer<T>(self, values: &[T]) -> Handle {
        let host = values.as_ptr().cast_mut().cast();
        create!(clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, size_of_val(values), host)).unwrap()
    }

    pub fn read<T: Clone + Default>(self, buffer: Handle) -> Vec<T> {
        let size = query!(usize, clGetMemObjectInfo(buffer, CL_MEM_SIZE)).unwrap()[0];
        let mut values = vec![T::default(); size / size_of::<T>()];
        let host = values.as_mut_ptr().cast();
        ok!(clEnqueueReadBuffer(self.queue, buffer, CL_TRUE, 0, size, host, 0, null(), null_mut()));
        values
    }

    /// Fills the first `int` of a buffer.
    pub fn store(self, buffer: Handle, value: i32, after: &[Handle]) -> Handle {
        enqueue!(clEnqueueFillBuffer(self.queue, buffer, lend(&value), 4, 0, 4), after).unwrap()
    }

    pub fn map(
        self,
        buffer: Handle,
        flags: cl_map_flags,
        offset: usize,
        size: usize,
    ) -> Result<Handle, cl_int> {
        create!(clEnqueueMapBuffer(self.queue, buffer, CL_TRUE, flags, offset, size, 0, null(), null_mut()))
    }

    pub fn user_event(self) -> Handle {
        create!(clCreateUserEvent(self.context)).unwrap()
    }

    pub fn source(self, text: &str) -> Handle {
        create!(clCreateProgramWithSource(self.context, 1, &mut text.as_ptr().cast(), &text.len())).unwrap()
    }

    pub fn log(self, program: Handle) -> String {
        query_text!(clGetProgramBuildInfo(program, self.device, CL_PROGRAM_BUILD_LOG))
    }

    /// The kernel `k` of a source, with buffers for its first arguments.
    pub fn kernel(self, text: &str, buffers: &[Handle]) -> Handle {
        let program = self.source(text);
        assert_eq!(build(program, c""), CL_SUCCESS, "{}", self.log(program));
        let kernel = kernel_of(program, buffers);
        ok!(clReleaseProgram(program));
        kernel
    }

    /// An empty `local` leaves the size to the driver.
    pub fn launch(self, kernel: Handle, global: &[usize], local: &[usize]) -> cl_int {
        let (dimensions, local) =
            (global.len() as u32, if local.is_empty() { null() } else { local.as_ptr() });
        cl!(clEnqueueNDRangeKernel(
            self.queue,
            kernel,
            dimensions,
            null(),
            global.as_ptr(),
            local,
            0,
            null(),
            null_mut()
        ))
    }

    pub fn set_option(self, name: &CStr, value: &CStr) -> cl_int {
        // SAFETY: the type goes with the name, and the strings are terminated.
        unsafe {
            let set = extension::<extension::SetContextOption>(extension::SET_CONTEXT_OPTION);
            set(self.context, name.as_ptr(), value.as_ptr())
        }
    }

    pub fn findings(self) -> Vec<Finding> {
        extern "C" fn receive(json: *const c_char, text: *const c_char, all: Handle) {
            borrow::<Mutex<Vec<(String, String)>>>(all).lock().unwrap().push((string(json), string(text)));
        }
        let all = Mutex::new(Vec::<(String, String)>::new());
        // SAFETY: the type goes with the name, and `all` is what `receive` takes it for.
        let status = unsafe {
            extension::<extension::TakeFindings>(extension::TAKE_FINDINGS)(
                self.context,
                Some(receive),
                lend(&all),
            )
        };
        assert_eq!(status, CL_SUCCESS);
        let parse = |(json, text): (String, String)| {
            let finding = json_lines::parse(&json).next().unwrap().unwrap();
            assert_eq!(text, finding.to_string());
            finding
        };
        all.into_inner().unwrap().into_iter().map(parse).collect()
    }

    /// Each finding's message, and the label of its first location.
    pub fn labelled_messages(self) -> Vec<String> {
        let label =
            |finding: &Finding| finding.locations.first().map(|it| it.label.clone()).unwrap_or_default();
        self.findings().iter().map(|finding| format!("{}: {}", finding.message, label(finding))).collect()
    }

    pub fn messages(self) -> Vec<String> {
        self.findings().into_iter().map(|finding| finding.message).collect()
    }
}

pub fn build(program: Handle, options: &CStr) -> cl_int {
    cl!(clBuildProgram(program, 0, null(), options.as_ptr(), None, null_mut()))
}

pub fn kernel_of(program: Handle, buffers: &[Handle]) -> Handle {
    let kernel = create!(clCreateKernel(program, c"k".as_ptr())).unwrap();
    (0..).zip(buffers).for_each(|(index, buffer)| assert_eq!(set(kernel, index, buffer), CL_SUCCESS));
    kernel
}

pub fn set<T>(kernel: Handle, index: u32, value: &T) -> cl_int {
    cl!(clSetKernelArg(kernel, index, size_of::<T>(), lend(value)))
}

pub fn sub_buffer(parent: Handle, flags: cl_mem_flags, origin: usize, size: usize) -> Result<Handle, cl_int> {
    let region = cl_buffer_region { origin, size };
    create!(clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, lend(&region)))
}

pub fn status(event: Handle) -> cl_int {
    query!(cl_int, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS)).unwrap()[0]
}

/// Flushes an event's queue, and polls until the event has ended.
pub fn end_status(event: Handle) -> cl_int {
    let queue = query!(Handle, clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE)).unwrap()[0];
    ok!(clFlush(queue));
    wait_until(|| status(event) <= CL_COMPLETE);
    status(event)
}

pub fn wait_until(is_over: impl Fn() -> bool) {
    let start = std::time::Instant::now();
    while !is_over() {
        assert!(start.elapsed().as_secs() < 120, "it never happens");
        std::thread::sleep(std::time::Duration::from_micros(100));
    }
}

/// A reference as `user_data`.
pub fn lend<T>(value: &T) -> Handle {
    std::ptr::from_ref(value).cast_mut().cast()
}

/// The other half of [`lend`].
pub fn borrow<'a, T>(user_data: Handle) -> &'a T {
    // SAFETY: the tests pass only what they lent, while it lives.
    unsafe { &*user_data.cast() }
}

pub fn string(text: *const c_char) -> String {
    // SAFETY: the driver passes terminated strings.
    unsafe { CStr::from_ptr(text) }.to_str().unwrap().into()
}

/// # Safety
/// `F` is the type of the function of that name.
pub unsafe fn extension<F>(name: &str) -> F {
    let name = CString::new(name).unwrap();
    let address = cl!(clGetExtensionFunctionAddressForPlatform(oclair_driver::platform(), name.as_ptr()));
    assert!(!address.is_null());
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute_copy(&address) }
}
