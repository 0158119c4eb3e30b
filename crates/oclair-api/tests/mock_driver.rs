//! A second device behind the dispatch table, which shows that the C boundary serves any driver.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use oclair_api::{Driver, handle};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use self::mock::Mock;

/// A driver with contexts, queues and markers, which refuses all else.
#[forbid(unsafe_code)]
mod mock {
    use std::sync::{Arc, LazyLock, Mutex};

    use oclair_api::callback::{Callback, ContextFn};
    use oclair_api::handle::{Handle, Kind, Object};
    use oclair_api::*;
    use opencl_sys::*;

    pub struct Mock;

    static PLATFORM: LazyLock<Handle> = LazyLock::new(|| Handle::uncounted(Mock::dispatch()));
    static DEVICE: LazyLock<Handle> = LazyLock::new(|| Handle::uncounted(Mock::dispatch()));

    pub struct Context {
        handle: Handle,
        /// The marker commands and the failures, in order.
        pub log: Mutex<Vec<String>>,
    }

    impl Object for Context {
        fn kind() -> Kind {
            Kind::Context
        }

        fn handle(&self) -> &Handle {
            &self.handle
        }

        fn context(self: Arc<Self>) -> Arc<dyn Object> {
            self
        }
    }

    /// Defines kinds of object that have nothing but a context.
    macro_rules! objects {
        ($($kind:ident)*) => {$(
            pub struct $kind(Handle, Arc<Context>);

            impl Object for $kind {
                fn kind() -> Kind {
                    Kind::$kind
                }

                fn handle(&self) -> &Handle {
                    &self.0
                }

                fn context(self: Arc<Self>) -> Arc<dyn Object> {
                    self.1.clone()
                }
            }
        )*};
    }
    objects!(Queue Event Memory Sampler Program Kernel);

    impl ObjectTypes for Mock {
        const DEVICE: &str = "the mock";

        type Context = Context;
        type Queue = Queue;
        type Event = Event;
        type Memory = Memory;
        type Sampler = Sampler;
        type Program = Program;
        type Kernel = Kernel;
        type Command = (Arc<Queue>, Vec<Arc<Event>>, HandleOut<Event>);
    }

    impl Driver for Mock {
        fn dispatch() -> &'static Dispatch {
            static DISPATCH: Dispatch = Dispatch::of::<Mock>();
            &DISPATCH
        }
    }

    impl PlatformApi for Mock {
        fn platforms() -> Vec<RawHandle> {
            vec![PLATFORM.raw()]
        }

        fn check_platform(platform: RawHandle) -> Result {
            ensure!(platform == PLATFORM.raw(), CL_INVALID_PLATFORM, "not the mock's platform");
            Ok(())
        }

        fn platform_info(platform: RawHandle, name: cl_platform_info, answer: Answer) -> Result {
            Self::check_platform(platform)?;
            if name == CL_PLATFORM_NAME { answer.text("mock") } else { answer.unknown(name) }
        }

        fn devices(platform: RawHandle, _: cl_device_type) -> Result<Vec<RawHandle>> {
            Self::check_platform(platform).map(|()| vec![DEVICE.raw()])
        }

        fn check_device(device: RawHandle) -> Result {
            ensure!(device == DEVICE.raw(), CL_INVALID_DEVICE, "not the mock's device");
            Ok(())
        }

        fn device_info(_: RawHandle, name: cl_device_info, answer: Answer) -> Result {
            answer.unknown(name)
        }
    }

    impl ContextApi for Mock {
        fn create_context(
            _: Properties<cl_context_properties>,
            devices: &[RawHandle],
            _: Option<Callback<ContextFn>>,
        ) -> Result<Arc<Context>> {
            devices.iter().copied().try_for_each(Self::check_device)?;
            Ok(Arc::new(Context { handle: Handle::new(), log: Mutex::default() }))
        }

        fn report_failure(context: Option<Arc<Context>>, message: &str, _: &Error) {
            if let Some(context) = context {
                context.log.lock().unwrap().push(message.into());
            }
        }
    }

    impl QueueApi for Mock {
        fn create_queue(context: Arc<Context>, _: RawHandle, _: cl_bitfield) -> Result<Arc<Queue>> {
            Ok(Arc::new(Queue(Handle::new(), context)))
        }

        fn finish(_: Arc<Queue>) -> Result {
            panic!("a bug in the driver")
        }
    }

    impl CommandApi for Mock {
        fn command(
            queue: Arc<Queue>,
            wait_list: Vec<Arc<Event>>,
            event: HandleOut<Event>,
        ) -> Result<Self::Command> {
            Ok((queue, wait_list, event))
        }

        fn enqueue_marker((queue, wait_list, event): Self::Command) -> Result {
            queue.1.log.lock().unwrap().push(format!("a marker after {} events", wait_list.len()));
            event.set_with(|| Arc::new(Event(Handle::new(), queue.1.clone())));
            Ok(())
        }
    }

    impl EventApi for Mock {}
    impl BufferApi for Mock {}
    impl ImageApi for Mock {}
    impl SamplerApi for Mock {}
    impl SvmApi for Mock {}
    impl ProgramApi for Mock {}
    impl KernelApi for Mock {}
    impl GlApi for Mock {}
    impl Direct3dApi for Mock {}
    impl FindingsApi for Mock {}
}

/// Calls a function as the ICD loader does: through the table that its first argument leads to.
macro_rules! cl {
    ($name:ident($first:expr $(, $argument:expr)*)) => {{
        // SAFETY: the first argument is or was a handle, and the tests' pointers are good for what they say.
        unsafe { (**$first.cast::<*const cl_icd_dispatch>()).$name.unwrap()($first $(, $argument)*) }
    }};
}

fn platform() -> cl_platform_id {
    let mut platform = null_mut();
    // SAFETY: there is room for one platform.
    let status =
        unsafe { Mock::dispatch().functions().clGetPlatformIDs.unwrap()(1, &mut platform, null_mut()) };
    assert_eq!(status, CL_SUCCESS);
    platform
}

fn context_and_queue() -> (cl_context, cl_command_queue) {
    let (platform, mut device) = (platform(), null_mut());
    assert_eq!(cl!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())), CL_SUCCESS);
    let create = Mock::dispatch().functions().clCreateContext.unwrap();
    // SAFETY: the list has one device.
    let context = unsafe { create(null(), 1, &device, None, null_mut(), null_mut()) };
    (context, cl!(clCreateCommandQueue(context, device, 0, null_mut())))
}

fn log(context: cl_context) -> Vec<String> {
    handle::get::<mock::Context>(context.into()).unwrap().log.lock().unwrap().clone()
}

#[test]
fn a_query_gets_the_drivers_answer_if_it_fits() {
    let (platform, mut name, mut size) = (platform(), [0u8; 8], 0);
    let place = name.as_mut_ptr().cast::<c_void>();
    assert_eq!(cl!(clGetPlatformInfo(platform, CL_PLATFORM_NAME, 4, place, &mut size)), CL_INVALID_VALUE);
    assert_eq!(cl!(clGetPlatformInfo(platform, CL_PLATFORM_NAME, 8, place, &mut size)), CL_SUCCESS);
    assert_eq!(CStr::from_bytes_with_nul(&name[..size]), Ok(c"mock"));
}

#[test]
fn a_command_gets_its_wait_list_as_objects_and_gives_an_event() {
    let ((context, queue), mut event) = (context_and_queue(), null_mut());
    assert_eq!(cl!(clEnqueueMarker(queue, &mut event)), CL_SUCCESS);
    assert_eq!(cl!(clEnqueueMarkerWithWaitList(queue, 2, [event; 2].as_ptr(), null_mut())), CL_SUCCESS);
    assert_eq!(cl!(clReleaseEvent(event)), CL_SUCCESS);
    assert_eq!(cl!(clEnqueueMarkerWithWaitList(queue, 1, &event, null_mut())), CL_INVALID_EVENT_WAIT_LIST);
    let failure = "`clEnqueueMarkerWithWaitList` returned CL_INVALID_EVENT_WAIT_LIST: in the wait list, the event \
                   has been released";
    assert_eq!(log(context), ["a marker after 0 events", "a marker after 2 events", failure]);
}

#[test]
fn a_missing_method_and_a_panic_become_status_codes() {
    let ((context, queue), mut status) = (context_and_queue(), CL_SUCCESS);
    assert!(cl!(clCreateBuffer(context, 0, 4, null_mut(), &mut status)).is_null());
    assert_eq!(status, CL_INVALID_OPERATION);
    assert_eq!(cl!(clFinish(queue)), CL_OUT_OF_RESOURCES);
    assert_eq!(
        log(context),
        [
            "`clCreateBuffer` returned CL_INVALID_OPERATION: the mock does not support buffers",
            "`clFinish` returned CL_OUT_OF_RESOURCES: internal error; this is a bug in oclair"
        ]
    );
}
