//! The `host` checker: the host's memory is not the device's.

use std::cell::Cell;

use crate::child::in_child;
use crate::client::*;

const ADD_ONE: &str = "kernel void k(global int *v) { v[get_global_id(0)] += 1; }";
const NONE: [&str; 0] = [];
const SOURCE_CHANGED: &str =
    "the host changed or freed the source of `clEnqueueWriteBuffer` before that had ended";
const UNMAPPED_SVM: &str = "the host wrote to shared virtual memory that was not mapped for writing";

/// Four `int`s that the driver may write to.
type Array = Cell<[i32; 4]>;

fn at(pointer: Handle) -> &'static Array {
    borrow(pointer)
}

impl Client {
    fn start_read(self, buffer: Handle, to: Handle, after: &[Handle]) -> Handle {
        enqueue!(clEnqueueReadBuffer(self.queue, buffer, CL_FALSE, 0, 16, to), after).unwrap()
    }

    fn start_write(self, buffer: Handle, from: Handle, after: &[Handle]) -> Handle {
        enqueue!(clEnqueueWriteBuffer(self.queue, buffer, CL_FALSE, 0, 16, from), after).unwrap()
    }

    fn start_map(self, buffer: Handle, flags: cl_map_flags) -> Handle {
        create!(clEnqueueMapBuffer(self.queue, buffer, CL_FALSE, flags, 0, 16, 0, null(), null_mut()))
            .unwrap()
    }

    fn unmap(self, buffer: Handle, pointer: Handle) {
        enqueue!(clEnqueueUnmapMemObject(self.queue, buffer, pointer)).unwrap();
    }

    fn over(self, array: &Array) -> Handle {
        create!(clCreateBuffer(self.context, CL_MEM_USE_HOST_PTR, 16, lend(array))).unwrap()
    }

    fn add_one(self, buffer: Handle) {
        assert_eq!(self.launch(self.kernel(ADD_ONE, &[buffer]), &[4], &[]), CL_SUCCESS);
    }

    fn add_one_to_svm(self, pointer: Handle) {
        let kernel = self.kernel(ADD_ONE, &[]);
        ok!(clSetKernelArgSVMPointer(kernel, 0, pointer));
        assert_eq!(self.launch(kernel, &[4], &[]), CL_SUCCESS);
    }

    fn finished_messages(self) -> Vec<String> {
        ok!(clFinish(self.queue));
        self.messages()
    }
}

#[test]
fn a_read_arrives_only_when_the_host_learns_of_its_end() {
    type Way = fn(Client, Handle);
    let ways: [Way; 5] = [
        |client, _| ok!(clFinish(client.queue)),
        |_, event| ok!(clWaitForEvents(1, &event)),
        |_, event| _ = end_status(event),
        |client, _| _ = client.read::<i32>(client.buffer(&[0])),
        |client, event| {
            let later = enqueue!(clEnqueueMarkerWithWaitList(client.with_queue(0).queue), &[event]).unwrap();
            ok!(clWaitForEvents(1, &later));
        },
    ];
    for learn in ways {
        let (client, out) = (Client::new(), Array::default());
        let (buffer, other) = (client.buffer(&[1; 4]), client.with_queue(0));
        let earlier = client.store(buffer, 2, &[]);
        let read = client.start_read(buffer, lend(&out), &[]);
        client.store(buffer, 3, &[]);
        ok!(clFlush(client.queue));
        ok!(clWaitForEvents(1, &earlier));
        other.read::<i32>(other.buffer(&[0]));
        assert_eq!((status(read), out.get()), (CL_SUBMITTED, [0; 4]));
        learn(client, read);
        assert_eq!((status(read), out.get(), client.findings()), (CL_COMPLETE, [2, 1, 1, 1], vec![]));
    }
}

#[test]
fn without_the_checker_memory_is_shared_and_nothing_waits() {
    let (client, array, out) = (Client::immediate(), Array::default(), Array::default());
    let buffer = client.over(&array);
    client.add_one(buffer);
    assert_eq!(status(client.start_read(buffer, lend(&out), &[])), CL_COMPLETE);
    assert_eq!((array.get(), out.get(), client.findings()), ([1; 4], [1; 4], vec![]));
}

#[test]
fn a_source_must_stay_as_it_is_until_its_write_has_ended() {
    for waits in [false, true] {
        let (client, source) = (Client::new(), Array::new([1; 4]));
        let write = client.start_write(client.buffer(&[0; 4]), lend(&source), &[]);
        if waits {
            ok!(clWaitForEvents(1, &write));
        }
        source.set([1, 1, 9, 1]);
        assert_eq!(client.finished_messages(), Vec::from_iter((!waits).then_some(SOURCE_CHANGED)));
    }
}

#[test]
fn a_source_on_a_dead_stack_is_found() {
    #[inline(never)]
    fn upload(client: Client, buffer: Handle) {
        let header = [7; 256];
        enqueue!(clEnqueueWriteBuffer(client.queue, buffer, CL_FALSE, 0, 1024, lend(&header))).unwrap();
    }
    let client = Client::new();
    let buffer = client.buffer(&[0; 256]);
    upload(client, buffer);
    assert_eq!((client.read::<i32>(buffer)[0], client.messages()), (7, vec![SOURCE_CHANGED.into()]));
}

#[test]
fn memory_that_has_gone_back_to_the_system_is_not_touched() {
    const BYTES: usize = 64 << 20;
    in_child(&[], || {
        for (reads, is_gated) in [(false, false), (false, true), (true, false), (true, true)] {
            let client = Client::new();
            let buffer = create!(clCreateBuffer(client.context, 0, 16, null_mut())).unwrap();
            let (mut host, gate) = (vec![0u8; BYTES], client.user_event());
            let start = if reads { Client::start_read } else { Client::start_write };
            start(client, buffer, host[BYTES / 2..].as_mut_ptr().cast(), &[gate][..usize::from(is_gated)]);
            drop(host);
            ok!(clSetUserEventStatus(gate, CL_COMPLETE));
            let [message] = &client.finished_messages()[..] else { panic!("there must be one finding") };
            assert!(message.contains(if reads { "freed the destination" } else { "freed the source" }));
        }
    });
}

#[test]
fn a_destination_that_is_used_for_something_else_is_left_alone() {
    let (client, out) = (Client::new(), Array::default());
    client.start_read(client.buffer(&[1; 4]), lend(&out), &[]);
    out.set([5; 4]);
    assert_eq!((client.finished_messages().len(), out.get()), (1, [5; 4]));
}

#[test]
fn staging_between_queues_or_contexts_needs_an_order() {
    let race = "read-write race on host memory between `clEnqueueWriteBuffer` and `clEnqueueReadBuffer`";
    for (is_ordered, shares_context) in [(true, true), (false, true), (false, false)] {
        let (one, staging) = (Client::new(), Array::default());
        let other = if shares_context { one.with_queue(0) } else { Client::new() };
        let to = other.buffer(&[9; 4]);
        let read = one.start_read(one.buffer(&[1, 2, 3, 4]), lend(&staging), &[]);
        other.start_write(to, lend(&staging), &[read][..usize::from(is_ordered)]);
        assert_eq!(staging.get(), [0; 4]);
        assert_eq!(other.read::<i32>(to), if is_ordered { [1, 2, 3, 4] } else { [0; 4] });
        assert_eq!(other.messages(), Vec::from_iter((!is_ordered).then_some(race)));
        assert_eq!((one.finished_messages(), staging.get()), (vec![], [1, 2, 3, 4]));
    }
}

#[test]
fn ordered_transfers_may_reuse_one_array_in_any_way() {
    let (client, array) = (Client::new(), Cell::new([1, 2, 3, 4, 5, 6]));
    let (start, buffer) = (lend(&array), client.buffer(&[0; 4]));
    for _ in 0..3 {
        client.start_write(buffer, start, &[]);
        client.add_one(buffer);
        client.start_read(buffer, start.wrapping_byte_add(8), &[]);
    }
    assert_eq!((client.finished_messages(), array.get()), (vec![], [1, 2, 2, 3, 3, 4]));
}

#[test]
fn unordered_reads_race_only_where_their_rows_meet() {
    let one = Client::new();
    let (other, buffer, out) = (one.with_queue(0), one.buffer(&[1u8; 16]), Cell::new([0u8; 16]));
    let read_column = |client: Client, x: usize| {
        let [zero, origin, extent] = [&[0; 3], &[x, 0, 0], &[2, 4, 1]].map(|corner| corner.as_ptr());
        enqueue!(clEnqueueReadBufferRect(
            client.queue,
            buffer,
            CL_FALSE,
            zero,
            origin,
            extent,
            4,
            0,
            4,
            0,
            lend(&out)
        ))
    };
    read_column(one, 0).unwrap();
    read_column(other, 2).unwrap();
    assert_eq!(
        (one.finished_messages(), out.get()),
        (vec![], [[1, 1, 0, 0]; 4].concat().try_into().unwrap())
    );
    read_column(one, 1).unwrap();
    assert!(one.finished_messages()[0].starts_with("write-write race on host memory"));
    assert_eq!((other.finished_messages(), out.get()), (vec![], [1; 16]));
}

#[test]
fn a_map_that_does_not_block_has_old_bytes_and_is_not_to_be_written_yet() {
    let client = Client::new();
    let buffer = client.buffer(&[1; 4]);
    let mapped = client.start_map(buffer, CL_MAP_READ);
    assert_eq!(at(mapped).get(), [0; 4]);
    assert_eq!((client.finished_messages(), at(mapped).get()), (vec![], [1; 4]));
    client.unmap(buffer, mapped);
    assert_ne!(at(mapped).get(), [1; 4]);

    let mapped = client.start_map(buffer, CL_MAP_WRITE_INVALIDATE_REGION);
    at(mapped).set([2; 4]);
    client.unmap(buffer, mapped);
    assert!(client.finished_messages()[0].contains("the destination of `clEnqueueMapBuffer`"));
}

#[test]
fn only_a_map_for_writing_takes_the_hosts_writes() {
    for (flags, expected) in [(CL_MAP_WRITE, 5), (CL_MAP_READ, 0)] {
        let client = Client::new();
        let buffer = client.buffer(&[0; 4]);
        let mapped = client.map(buffer, flags, 0, 16).unwrap();
        at(mapped).set([5; 4]);
        client.unmap(buffer, mapped);
        assert_eq!(client.read::<i32>(buffer), [expected; 4]);
        assert_eq!(
            client.messages(),
            Vec::from_iter((expected == 0).then_some("the host wrote through a map for reading"))
        );

        at(mapped).set([6; 4]);
        client.add_one(buffer);
        assert_eq!(client.read::<i32>(buffer), [expected + 1; 4]);
        assert_eq!(
            client.messages(),
            ["the host wrote to a buffer outside the time or the bytes of a map for writing"]
        );
    }
}

#[test]
fn maps_for_writing_must_not_overlap() {
    let client = Client::new();
    let buffer = client.buffer(&[0; 64]);
    at(client.map(buffer, CL_MAP_WRITE, 128, 16).unwrap()).set([3; 4]);
    client.map(buffer, CL_MAP_WRITE, 144, 16).unwrap();
    let for_reading = client.map(buffer, CL_MAP_READ, 128, 16).unwrap();
    assert_eq!((at(for_reading).get(), client.messages()), ([3; 4], vec![]));
    client.map(sub_buffer(buffer, 0, 128, 64).unwrap(), CL_MAP_WRITE, 12, 8).unwrap();
    assert_eq!(client.messages(), ["two maps for writing overlap"]);
}

#[test]
fn a_map_of_either_kind_can_stage_transfers_even_if_its_buffer_is_released_behind_them() {
    for flags in [CL_MAP_READ, CL_MAP_WRITE] {
        let client = Client::new();
        let pinned =
            create!(clCreateBuffer(client.context, CL_MEM_ALLOC_HOST_PTR, 64 << 20, null_mut())).unwrap();
        let ([from, to], staging) =
            ([1, 0].map(|it| client.buffer(&[it; 4])), client.start_map(pinned, flags));
        client.start_read(from, staging, &[]);
        client.start_write(to, staging, &[]);
        client.start_read(to, staging, &[]);
        client.unmap(pinned, staging);
        ok!(clReleaseMemObject(pinned));
        assert_eq!((client.read::<i32>(to), client.findings()), (vec![1; 4], vec![]));
    }
}

#[test]
fn an_array_under_a_buffer_changes_only_through_maps_and_transfers() {
    let (client, array) = (Client::new(), Array::new([1; 4]));
    client.set_option(c"deny-warnings", c"1");
    let buffer = client.over(&array);
    client.add_one(buffer);
    assert_eq!((client.finished_messages(), array.get()), (vec![], [1; 4]));
    assert_eq!(client.start_map(buffer, CL_MAP_READ), lend(&array));
    client.unmap(buffer, lend(&array));
    assert_eq!((client.finished_messages(), array.get()), (vec![], [2; 4]));

    array.set([5; 4]);
    client.start_write(buffer, lend(&array), &[]);
    client.add_one(buffer);
    client.start_read(buffer, lend(&array), &[]);
    client.add_one(buffer);
    assert_eq!((client.finished_messages(), array.get()), (vec![], [6; 4]));

    array.set([0; 4]);
    client.add_one(buffer);
    assert_eq!(client.read::<i32>(buffer), [8; 4]);
    assert_eq!(
        client.messages(),
        ["the host changed or freed the array of a CL_MEM_USE_HOST_PTR buffer without mapping it"]
    );
}

#[test]
fn two_buffers_over_one_array_may_only_be_read_or_take_turns() {
    let (client, array) = (Client::new(), Array::new([1; 4]));
    let old = client.over(&array);
    client.add_one(old);
    let [a, b, sum] = [client.over(&array), client.over(&array), client.buffer(&[0])];
    let text = "kernel void k(const global int *a, constant int *b, global int *sum) { *sum = *a + *b; }";
    client.launch(client.kernel(text, &[a, b, sum]), &[1], &[]);
    assert_eq!((client.read::<i32>(sum), client.messages()), (vec![2], vec![]));
    client.launch(client.kernel(text, &[a, a, b]), &[1], &[]);
    assert!(
        client.finished_messages()[0].contains("two CL_MEM_USE_HOST_PTR buffers over the same host memory")
    );
}

#[test]
fn a_destructor_may_free_the_source_of_its_buffers_last_write() {
    extern "C" fn reuse(_: Handle, source: Handle) {
        at(source).set([0; 4]);
    }
    let (client, source) = (Client::new(), Array::new([1; 4]));
    let buffer = client.buffer(&[0; 4]);
    client.start_write(buffer, lend(&source), &[]);
    ok!(clSetMemObjectDestructorCallback(buffer, Some(reuse), lend(&source)));
    ok!(clReleaseMemObject(buffer));
    assert_eq!((client.finished_messages(), source.get()), (vec![], [0; 4]));
}

#[test]
fn a_native_kernel_sees_the_reads_before_it() {
    extern "C" fn double(arguments: Handle) {
        at(*borrow(arguments)).update(|values| values.map(|it| 2 * it));
    }
    let (client, array) = (Client::new(), Array::default());
    let (buffer, pointer) = (client.buffer(&[3; 4]), lend(&array));
    client.start_read(buffer, pointer, &[]);
    enqueue!(clEnqueueNativeKernel(client.queue, Some(double), lend(&pointer), 8, 0, null(), null_mut()))
        .unwrap();
    client.start_write(buffer, pointer, &[]);
    assert_eq!((client.read::<i32>(buffer), client.findings()), (vec![6; 4], vec![]));
}

#[test]
fn shared_virtual_memory_is_freed_only_after_its_commands() {
    let early = "shared virtual memory is freed while a command may use it";
    type Free = fn(Client, Handle);
    let enqueued: Free =
        |client, mut it| _ = enqueue!(clEnqueueSVMFree(client.queue, 1, &mut it, None, null_mut()));
    let at_once: Free = |client, pointer| cl!(clSVMFree(client.context, pointer));
    for (free, uses_own_queue, waits, is_right) in [
        (at_once, true, true, true),
        (at_once, true, false, false),
        (enqueued, true, false, true),
        (enqueued, false, false, false),
    ] {
        let client = Client::new();
        let (pointer, other) = (client.share(&[0; 4]), client.with_queue(0));
        client.add_one_to_svm(pointer);
        if waits {
            ok!(clFinish(client.queue));
        }
        free(if uses_own_queue { client } else { other }, pointer);
        assert_eq!(client.finished_messages(), Vec::from_iter((!is_right).then_some(early)));
    }
}

#[test]
fn the_host_needs_a_map_for_shared_virtual_memory() {
    let client = Client::new();
    let pointer = client.share(&[0; 4]);
    let map = |flags| enqueue!(clEnqueueSVMMap(client.queue, CL_TRUE, flags, pointer, 16)).unwrap();
    let unmap = || enqueue!(clEnqueueSVMUnmap(client.queue, pointer)).unwrap();
    map(CL_MAP_WRITE);
    at(pointer).set([1; 4]);
    unmap();
    client.add_one_to_svm(pointer);
    assert_eq!((client.finished_messages(), at(pointer).get()), (vec![], [1; 4]));
    map(CL_MAP_WRITE);
    assert_eq!(at(pointer).get(), [2; 4]);
    client.add_one_to_svm(pointer);
    assert_eq!(client.finished_messages(), ["the kernel is given `v` while it is mapped for writing"]);
    unmap();

    at(pointer).set([7; 4]);
    client.add_one_to_svm(pointer);
    assert_eq!(client.finished_messages(), [UNMAPPED_SVM]);
    at(pointer).set([8; 4]);
    cl!(clSVMFree(client.context, pointer));
    assert_eq!(client.messages(), [UNMAPPED_SVM]);
}

#[test]
fn transfers_take_shared_virtual_memory_from_whoever_has_it() {
    let (client, [first, second]) = (Client::new(), [(); 2].map(|()| Array::default()));
    let (pointer, buffer) = (client.share(&[1; 4]), client.buffer(&[0; 4]));
    let copy = |to, from| enqueue!(clEnqueueSVMMemcpy(client.queue, CL_FALSE, to, from, 16)).unwrap();
    client.add_one_to_svm(pointer);
    client.start_write(buffer, pointer, &[]);
    client.add_one(buffer);
    client.start_read(buffer, pointer, &[]);
    copy(lend(&first), pointer);
    copy(lend(&second), lend(&first));
    assert_eq!(second.get(), [0; 4]);
    enqueue!(clEnqueueSVMMap(client.queue, CL_TRUE, CL_MAP_WRITE, pointer, 16)).unwrap();
    assert_eq!([first.get(), second.get(), at(pointer).get()], [[3; 4]; 3]);
    at(pointer).set([4; 4]);
    client.start_write(buffer, pointer, &[]);
    assert_eq!(client.read::<i32>(buffer), [4; 4]);
    assert_eq!(client.messages(), NONE);
}

#[test]
fn a_read_behind_a_launch_is_watched_although_a_second_queue_is_idle() {
    for (changes, relays) in [(false, false), (true, false), (false, true)] {
        let (client, elsewhere, out) = (Client::new(), Client::new(), Array::default());
        let buffer = client.with_queue(0).buffer(&[1; 4]);
        client.add_one(buffer);
        client.start_read(buffer, lend(&out), &[]);
        if changes {
            out.set([5; 4]);
        } else if relays {
            elsewhere.start_write(elsewhere.buffer(&[0; 4]), lend(&out), &[]);
        }
        assert_eq!(client.finished_messages().len(), usize::from(changes));
        assert_eq!(elsewhere.finished_messages().len(), usize::from(relays));
        assert_eq!(out.get(), [if changes { 5 } else { 2 }; 4]);
    }
}

#[test]
fn a_relayed_source_must_outlast_its_write_too() {
    let (client, staging) = (Client::new(), Array::default());
    let read = client.start_read(client.buffer(&[1; 4]), lend(&staging), &[]);
    client.start_write(client.buffer(&[0; 4]), lend(&staging), &[]);
    ok!(clWaitForEvents(1, &read));
    staging.set([2; 4]);
    assert_eq!(client.finished_messages(), [SOURCE_CHANGED]);
}

#[test]
fn a_map_must_outlast_the_transfers_that_use_it() {
    let one = Client::new();
    let (other, pinned) = (one.with_queue(0), one.buffer(&[0; 4]));
    let staging = one.map(pinned, CL_MAP_WRITE, 0, 16).unwrap();
    other.start_write(one.buffer(&[0; 4]), staging, &[]);
    one.unmap(pinned, staging);
    assert_eq!(
        other.finished_messages(),
        ["read-write race on host memory between `clEnqueueWriteBuffer` and `clEnqueueUnmapMemObject`"]
    );
}

#[test]
fn an_unmap_closes_the_map_that_has_run() {
    let one = Client::new();
    let (other, buffer, gate) = (one.with_queue(0), one.buffer(&[1; 4]), one.user_event());
    let late =
        create!(clEnqueueMapBuffer(other.queue, buffer, CL_FALSE, CL_MAP_READ, 0, 16, 1, &gate, null_mut()));
    let mapped = one.map(buffer, CL_MAP_WRITE, 0, 16).unwrap();
    at(mapped).set([7; 4]);
    one.unmap(buffer, mapped);
    assert_eq!(one.read::<i32>(buffer), [7; 4]);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!((other.finished_messages(), at(late.unwrap()).get()), (vec![], [7; 4]));
}

#[test]
fn an_array_must_stay_as_it_is_while_a_kernel_may_use_its_buffer() {
    let (client, array) = (Client::new(), Array::default());
    client.set_option(c"deny-warnings", c"1");
    client.add_one(client.over(&array));
    array.set([3; 4]);
    assert!(client.finished_messages()[0].contains("changed or freed the array"));
}

#[test]
fn a_destructor_tells_of_its_own_buffers_commands_only() {
    extern "C" fn ignore(_: Handle, _: Handle) {}
    let (one, source) = (Client::new(), Array::default());
    let (other, [doomed, kept]) = (one.with_queue(0), [1, 0].map(|it| one.buffer(&[it; 4])));
    ok!(clSetMemObjectDestructorCallback(doomed, Some(ignore), null_mut()));
    enqueue!(clEnqueueCopyBuffer(one.queue, doomed, kept, 0, 0, 16)).unwrap();
    one.start_write(one.buffer(&[0; 4]), lend(&source), &[]);
    ok!(clReleaseMemObject(doomed));
    source.set([1; 4]);
    assert_eq!((other.read::<i32>(kept), one.finished_messages()), (vec![1; 4], vec![SOURCE_CHANGED.into()]));
}

#[test]
fn threads_can_map_their_own_parts_of_one_allocation() {
    let client = Client::new();
    let start = client.share(&[0; 4 * 1024]).expose_provenance();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let own = &client;
            scope.spawn(move || {
                let (own, part) =
                    (own.with_queue(0), std::ptr::with_exposed_provenance_mut(start + 4096 * thread));
                let kernel = own.kernel(ADD_ONE, &[]);
                ok!(clSetKernelArgSVMPointer(kernel, 0, part));
                for round in 0..300 {
                    enqueue!(clEnqueueSVMMap(own.queue, CL_TRUE, CL_MAP_WRITE, part, 16)).unwrap();
                    assert_eq!(at(part).replace([2 * round + 1; 4]), [2 * round; 4]);
                    enqueue!(clEnqueueSVMUnmap(own.queue, part)).unwrap();
                    own.launch(kernel, &[4], &[]);
                }
            });
        }
    });
    assert_eq!(client.messages(), NONE);
}

#[test]
fn a_kernel_must_not_write_the_mapped_part_of_an_allocation() {
    let client = Client::new();
    let start = client.share(&[0; 8]);
    enqueue!(clEnqueueSVMMap(client.queue, CL_TRUE, CL_MAP_WRITE, start.wrapping_byte_add(16), 16)).unwrap();
    client.add_one_to_svm(start);
    assert_eq!(client.finished_messages(), NONE);
    client.add_one_to_svm(start.wrapping_byte_add(4));
    assert_eq!(client.finished_messages(), ["the kernel writes `v` while it is mapped for writing"]);
}
