//! Callbacks that use the API.

use std::cell::Cell;

use crate::client::*;

/// The `user_data` for [`hear`] and its like, which call it with their first argument.
type Action<'a> = &'a dyn Fn(Handle);

extern "C" fn hear(object: Handle, action: Handle) {
    borrow::<Action>(action)(object);
}

extern "C" fn hear_event(event: Handle, _: cl_int, action: Handle) {
    hear(event, action);
}

#[test]
fn an_event_callback_can_release_its_event_and_wait_or_poll_for_what_that_set_free() {
    let client = Client::immediate();
    let waits: [&dyn Fn(Handle); 3] =
        [&|_| ok!(clFinish(client.queue)), &|event| ok!(clWaitForEvents(1, &event)), &|event| {
            assert_eq!(status(event), CL_COMPLETE)
        }];
    for wait in waits {
        let (buffer, gate, seen) = (client.buffer(&[0]), client.user_event(), Cell::new(0));
        let [first, second] = [1, 2].map(|value| client.store(buffer, value, &[gate]));
        let action: Action = &|event| {
            ok!(clReleaseEvent(event));
            wait(second);
            seen.set(client.read(buffer)[0]);
        };
        ok!(clSetEventCallback(first, CL_COMPLETE, Some(hear_event), lend(&action)));
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_eq!(seen.get(), 2);
    }
    assert_eq!(client.findings(), []);
}

#[test]
fn a_destructor_can_wait_for_the_command_that_last_used_its_buffer() {
    let client = Client::new();
    let ([doomed, other], gate, seen) =
        ([0, 7].map(|it| client.buffer(&[it])), client.user_event(), Cell::new(0));
    let kernel =
        client.kernel("kernel void k(global int *a, global int *b) { *b += *a + 1; }", &[doomed, other]);
    enqueue!(clEnqueueTask(client.queue, kernel), &[gate]).unwrap();
    let action: Action = &|_| {
        seen.set(client.read(other)[0]);
        ok!(clReleaseMemObject(other));
    };
    ok!(clSetMemObjectDestructorCallback(doomed, Some(hear), lend(&action)));
    ok!(clReleaseMemObject(doomed));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!((seen.get(), client.findings()), (8, vec![]));
}

#[test]
fn a_context_destructor_can_use_another_context() {
    let (client, seen) = (Client::new(), Cell::new(0));
    let action: Action = &|_| {
        let other = Client::new();
        seen.set(other.read(other.buffer(&[5]))[0]);
    };
    ok!(clSetContextDestructorCallback(client.context, Some(hear), lend(&action)));
    client.release();
    assert_eq!(seen.get(), 5);
}

#[test]
fn a_build_callback_can_launch_and_release_its_program() {
    let client = Client::new();
    let (buffer, program) = (client.buffer(&[0]), client.source("kernel void k(global int *a) { *a = 3; }"));
    let action: Action = &|program| {
        let kernel = kernel_of(program, &[buffer]);
        client.launch(kernel, &[1], &[]);
        ok!(clFinish(client.queue));
        ok!(clReleaseKernel(kernel));
        ok!(clReleaseProgram(program));
    };
    ok!(clBuildProgram(program, 0, null(), null(), Some(hear), lend(&action)));
    assert_eq!((client.read::<i32>(buffer), client.findings()), (vec![3], vec![]));
}

#[test]
fn commands_of_the_host_can_enqueue_wait_for_other_queues_and_release_their_own() {
    extern "C" fn native(action: Handle) {
        hear(null_mut(), action);
    }
    extern "C" fn free(_: Handle, _: u32, pointers: *mut Handle, action: Handle) {
        hear(*borrow(pointers.cast()), action);
    }
    let other = Client::new();
    let (client, buffer, gate) = (other.with_queue(0), other.buffer(&[1]), other.user_event());
    let double: Action = &|_| _ = client.store(buffer, 2 * other.read::<i32>(buffer)[0], &[]);
    let clean_up: Action = &|pointer| {
        cl!(clSVMFree(client.context, pointer));
        ok!(clReleaseCommandQueue(client.queue));
    };
    let (size, mut shared) = (size_of::<Action>(), cl!(clSVMAlloc(client.context, 0, 4, 0)));
    enqueue!(
        clEnqueueNativeKernel(client.queue, Some(native), lend(&double), size, 0, null(), null_mut()),
        &[gate]
    )
    .unwrap();
    enqueue!(clEnqueueSVMFree(client.queue, 1, &mut shared, Some(free), lend(&clean_up))).unwrap();
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(client.queue));
    assert_eq!((other.read::<i32>(buffer), other.findings()), (vec![2], vec![]));
    assert_eq!(enqueue!(clEnqueueSVMUnmap(other.queue, shared)), Err(CL_INVALID_VALUE));
}

#[test]
fn a_context_callback_does_not_hear_of_its_own_failing_calls() {
    extern "C" fn complain(_: *const c_char, _: *const c_void, _: usize, action: Handle) {
        hear(null_mut(), action);
    }
    let (context, calls) = (Cell::new(null_mut()), Cell::new(0));
    let fail =
        || assert_eq!(create!(clCreateBuffer(context.get(), 0, 0, null_mut())), Err(CL_INVALID_BUFFER_SIZE));
    let action: Action = &|_| {
        calls.update(|calls| calls + 1);
        fail();
    };
    context.set(
        create!(clCreateContextFromType(null(), CL_DEVICE_TYPE_GPU, Some(complain), lend(&action))).unwrap(),
    );
    fail();
    fail();
    assert_eq!(calls.get(), 2);
}

#[test]
fn a_command_that_fails_after_its_call_has_returned_is_explained() {
    let client = Client::new();
    let (gate, mut stray) = (client.user_event(), lend(&0));
    let event = enqueue!(clEnqueueSVMFree(client.queue, 1, &mut stray, None, null_mut()), &[gate]).unwrap();
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    let expected = [format!(
        "a command ended with CL_INVALID_VALUE: {stray:p} is not the start of a live SVM allocation"
    )];
    assert_eq!(end_status(event), CL_INVALID_VALUE);
    assert_eq!(*client.heard.lock().unwrap(), expected);
    assert_eq!(client.messages(), expected);
}
