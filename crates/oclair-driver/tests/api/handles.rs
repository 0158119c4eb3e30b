use std::sync::Mutex;

use crate::client::*;

#[test]
fn wrong_handles_are_refused() {
    let client = Client::new();
    let buffer = client.buffer(&[0]);
    for wrong in
        [null_mut(), std::ptr::without_provenance_mut(0xdead_beef), client.device, client.user_event()]
    {
        assert_eq!(cl!(clRetainContext(wrong)), CL_INVALID_CONTEXT);
        assert_eq!(cl!(clFinish(wrong)), CL_INVALID_COMMAND_QUEUE);
        assert_eq!(cl!(clReleaseMemObject(wrong)), CL_INVALID_MEM_OBJECT);
        assert_eq!(build(wrong, c""), CL_INVALID_PROGRAM);
        assert_eq!(set(wrong, 0, &0), CL_INVALID_KERNEL);
        assert_eq!(cl!(clRetainSampler(wrong)), CL_INVALID_SAMPLER);
    }
    assert_eq!(cl!(clRetainDevice(buffer)), CL_INVALID_DEVICE);
    assert_eq!(cl!(clWaitForEvents(1, &buffer)), CL_INVALID_EVENT);
    assert_eq!(
        enqueue!(clEnqueueMarkerWithWaitList(client.queue), &[buffer]),
        Err(CL_INVALID_EVENT_WAIT_LIST)
    );
    assert_eq!(
        cl!(clEnqueueMarkerWithWaitList(client.queue, 1, null(), null_mut())),
        CL_INVALID_EVENT_WAIT_LIST
    );
    assert_eq!(client.findings(), []);
}

#[test]
fn objects_of_another_context_are_refused() {
    let (client, other) = (Client::new(), Client::new());
    assert_eq!(
        enqueue!(clEnqueueMarkerWithWaitList(client.queue), &[other.user_event()]),
        Err(CL_INVALID_CONTEXT)
    );
    assert_eq!(client.map(other.buffer(&[0]), CL_MAP_READ, 0, 4), Err(CL_INVALID_CONTEXT));
    assert_eq!(client.launch(other.kernel("kernel void k() {}", &[]), &[1], &[]), CL_INVALID_CONTEXT);
}

#[test]
fn a_released_handle_still_leads_the_loader_to_the_table() {
    let client = Client::new();
    let buffer = client.buffer(&[0]);
    ok!(clReleaseMemObject(buffer));
    assert_ne!(client.buffer(&[0]), buffer);
    assert_eq!(*borrow::<Handle>(buffer), lend(oclair_driver::functions()));
    assert_eq!(cl!(clReleaseMemObject(buffer)), CL_INVALID_MEM_OBJECT);
    let expected = "`clReleaseMemObject` returned CL_INVALID_MEM_OBJECT: the memory object has been released";
    assert_eq!(client.messages(), [expected]);
}

#[test]
fn a_kernel_keeps_its_program_valid() {
    let client = Client::new();
    let kernel = client.kernel("kernel void k() {}", &[]);
    let program = query!(Handle, clGetKernelInfo(kernel, CL_KERNEL_PROGRAM)).unwrap()[0];
    ok!(clRetainProgram(program));
    ok!(clReleaseKernel(kernel));
    assert_eq!(query_text!(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES)), "k");
    ok!(clReleaseProgram(program));
    assert_eq!(cl!(clRetainProgram(program)), CL_INVALID_PROGRAM);
    assert_eq!(client.findings().len(), 1);
}

#[test]
fn destructors_run_latest_first_once_nothing_uses_the_object() {
    static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    extern "C" fn note(_: Handle, number: Handle) {
        CALLS.lock().unwrap().push(number.addr());
    }
    let number = std::ptr::without_provenance_mut;
    let client = Client::new();
    let (buffer, gate) = (client.buffer(&[0]), client.user_event());
    ok!(clSetContextDestructorCallback(client.context, Some(note), number(3)));
    ok!(clSetMemObjectDestructorCallback(buffer, Some(note), number(2)));
    ok!(clSetMemObjectDestructorCallback(buffer, Some(note), number(1)));
    ok!(clReleaseEvent(client.store(buffer, 1, &[gate])));
    ok!(clReleaseMemObject(buffer));
    ok!(clReleaseCommandQueue(client.queue));
    ok!(clReleaseContext(client.context));
    assert!(CALLS.lock().unwrap().is_empty());
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(*CALLS.lock().unwrap(), [1, 2]);
    ok!(clReleaseEvent(gate));
    assert_eq!(*CALLS.lock().unwrap(), [1, 2, 3]);
}
