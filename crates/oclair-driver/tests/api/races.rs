//! Races between commands.

use oclair_report::Kind;

use crate::child::in_child;
use crate::client::*;

const WRITE: &str = "kernel void k(global int *a) { a[get_global_id(0)] = 1; }";
const READ: &str =
    "kernel void k(global int *a, global int *b) { b[get_global_id(0)] = a[get_global_id(0)] + 1; }";
const NONE: [&str; 0] = [];

fn two_queues() -> [Client; 2] {
    let client = Client::new();
    [client, client.with_queue(0)]
}

fn run(client: Client, kernel: Handle, items: usize, after: &[Handle]) -> Handle {
    enqueue!(clEnqueueNDRangeKernel(client.queue, kernel, 1, null(), &items, null()), after).unwrap()
}

#[test]
fn a_race_between_kernels_shows_both_sides() {
    let [one, other] = two_queues();
    let [a, b] = [(); 2].map(|()| one.buffer(&[0; 1024]));
    let writer = one.kernel("kernel void k(global int *a) { a[1023 - get_global_id(0)] = 1; }", &[a]);
    run(one, writer, 324, &[]);
    run(other, one.kernel(READ, &[a, b]), 1024, &[]);
    let [finding] = &one.findings()[..] else { panic!("there must be one finding") };
    assert_eq!(finding.kind, Kind::DataRace);
    assert_eq!(finding.message, "read-write race between the kernel `k` and the kernel `k`");
    assert_eq!(
        Vec::from_iter(finding.locations.iter().map(|at| at.label.as_str())),
        [
            "work-item (700, 0, 0) of `k` reads byte 2800 of `a`",
            "work-item (323, 0, 0) of `k` writes byte 2800 of `a`"
        ]
    );
    assert_eq!(
        finding.notes,
        ["the commands are in different queues, and no event or wait on the host orders them"]
    );
}

#[test]
fn the_work_item_is_right_in_two_dimensions() {
    let [one, other] = two_queues();
    let a = one.buffer(&[0; 96]);
    let kernel =
        one.kernel("kernel void k(global int *a) { a[get_global_id(1) * 12 + get_global_id(0)] = 1; }", &[a]);
    one.launch(kernel, &[12, 8], &[4, 2]);
    enqueue!(clEnqueueFillBuffer(other.queue, a, lend(&0), 4, 4 * (5 * 12 + 7), 4)).unwrap();
    assert_eq!(one.findings()[0].work_item, Some([7, 5, 0]));
}

#[test]
fn each_way_of_ordering_commands_is_clean() {
    extern "C" fn complete(_: Handle, _: cl_int, gate: Handle) {
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    }
    /// Takes the first command's queue, the second's, and the first's event, and gives the second's wait list.
    type Way = fn(Client, Client, Handle) -> Option<Handle>;
    let ways: [Way; 8] = [
        |_, _, event| Some(event),
        |one, _, _| enqueue!(clEnqueueMarkerWithWaitList(one.queue)).ok(),
        |_, other, event| enqueue!(clEnqueueBarrierWithWaitList(other.queue), &[event]).ok().and(None),
        |one, _, _| (cl!(clFinish(one.queue)) != CL_SUCCESS).then(null_mut),
        |_, _, event| (cl!(clWaitForEvents(1, &event)) != CL_SUCCESS).then(null_mut),
        |_, _, event| (end_status(event) != CL_COMPLETE).then(null_mut),
        |one, _, _| one.read::<i32>(one.buffer(&[0])).is_empty().then(null_mut),
        |one, _, event| {
            let gate = one.user_event();
            ok!(clSetEventCallback(event, CL_COMPLETE, Some(complete), gate));
            Some(gate)
        },
    ];
    let flush: Way = |one, _, _| (cl!(clFlush(one.queue)) != CL_SUCCESS).then(null_mut);
    for (number, way) in ways.into_iter().chain([flush]).enumerate() {
        let [one, other] = two_queues();
        let a = one.buffer(&[0; 4]);
        let event = run(one, one.kernel(WRITE, &[a]), 4, &[]);
        other.store(a, 2, way(one, other, event).as_slice());
        ok!(clFinish(other.queue));
        assert_eq!(one.findings().len(), usize::from(number == ways.len()), "way {number}");
    }
}

#[test]
fn an_out_of_order_queue_needs_barriers() {
    let first = Client::new();
    let client = first.with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    ok!(clReleaseCommandQueue(first.queue));
    let a = client.buffer(&[0]);
    client.store(a, 1, &[]);
    enqueue!(clEnqueueBarrierWithWaitList(client.queue)).unwrap();
    client.store(a, 2, &[]);
    assert_eq!(client.messages(), NONE);
    enqueue!(clEnqueueMarkerWithWaitList(client.queue)).unwrap();
    client.read::<i32>(a);
    assert_eq!(
        client.messages(),
        ["read-write race between `clEnqueueReadBuffer` and `clEnqueueFillBuffer`"]
    );
}

#[test]
fn only_shared_bytes_race() {
    let [one, other] = two_queues();
    let a = one.buffer(&[0u8; 256]);
    let alternate =
        |parity| format!("kernel void k(global char *a) {{ a[2 * get_global_id(0) + {parity}] = 1; }}");
    let [low, high] = [0, 128].map(|origin| sub_buffer(a, 0, origin, 128).unwrap());
    run(one, one.kernel(&alternate(0), &[low]), 64, &[]);
    run(other, one.kernel(&alternate(1), &[a]), 128, &[]);
    run(one, one.kernel(&alternate(0), &[high]), 64, &[]);
    assert_eq!(one.messages(), NONE);
    run(one, one.kernel(&alternate(1), &[high]), 1, &[]);
    assert_eq!(
        one.labelled_messages(),
        [
            "write-write race between the kernel `k` and the kernel `k`: work-item (0, 0, 0) of `k` writes byte 1 of `a`"
        ]
    );
}

#[test]
fn rectangles_race_only_where_their_rows_meet() {
    let [one, other] = two_queues();
    let (a, host) = (one.buffer(&[0u8; 64]), [0u8; 64]);
    let write_column = |client: Client, x: usize| {
        let [origin, zero, extent] = [&[x, 0, 0], &[0; 3], &[4, 8, 1]].map(|corner| corner.as_ptr());
        enqueue!(clEnqueueWriteBufferRect(
            client.queue,
            a,
            CL_FALSE,
            origin,
            zero,
            extent,
            8,
            0,
            0,
            0,
            lend(&host)
        ))
    };
    write_column(one, 0).unwrap();
    write_column(other, 4).unwrap();
    assert_eq!(one.messages(), NONE);
    write_column(other, 3).unwrap();
    assert_eq!(one.findings()[0].notes[0], "`clEnqueueWriteBufferRect` writes byte 3 of its buffer");
}

#[test]
fn reads_and_atomics_go_together_but_not_with_each_other() {
    let [one, other] = two_queues();
    let [a, count] = [(); 2].map(|()| one.buffer(&[1; 8]));
    let add = one.kernel("kernel void k(global int *a, global int *n) { atomic_add(n, *a); }", &[a, count]);
    run(one, add, 8, &[]);
    run(other, add, 8, &[]);
    assert_eq!(one.messages(), NONE);
    one.map(count, CL_MAP_READ, 0, 4).unwrap();
    assert_eq!(one.messages(), ["read-write race between `clEnqueueMapBuffer` and the kernel `k`"]);
}

#[test]
fn a_command_far_back_in_a_queue_still_races_unless_the_checker_is_off() {
    for (checks, findings) in [(c"races", 1), (c"memory", 0)] {
        let [one, other] = two_queues();
        assert_eq!(one.set_option(c"checks", checks), CL_SUCCESS);
        let [a, b] = [(); 2].map(|()| one.buffer(&[0]));
        one.store(a, 1, &[]);
        (0..2000).for_each(|value| _ = one.store(b, value, &[]));
        other.read::<i32>(a);
        assert_eq!(one.findings().len(), findings);
    }
}

#[test]
fn a_kernel_that_runs_before_its_input_is_written_is_one_race() {
    let [one, other] = two_queues();
    let unwritten = || create!(clCreateBuffer(one.context, 0, 4, null_mut())).unwrap();
    let (a, gate) = (unwritten(), one.user_event());
    one.store(a, 1, &[gate]);
    run(other, one.kernel(READ, &[a, one.buffer(&[0])]), 1, &[]);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(one.messages(), ["read-write race between `clEnqueueFillBuffer` and the kernel `k`"]);

    run(other, one.kernel(READ, &[unwritten(), one.buffer(&[0])]), 1, &[]);
    assert_eq!(one.messages(), ["an uninitialised value from `a` is stored to global memory"]);
}

#[test]
fn a_race_is_found_behind_any_number_of_other_commands() {
    let client = Client::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let [a, b, c] = [(); 3].map(|()| client.buffer(&[0]));
    let mut chains = [b, c].map(|buffer| (buffer, client.store(buffer, 0, &[])));
    client.store(a, 1, &[chains[1].1]);
    for value in 0..3000 {
        client.store(client.buffer(&[0]), value, &[]);
        chains = chains.map(|(buffer, last)| (buffer, client.store(buffer, value, &[last])));
    }
    assert_eq!(client.messages(), NONE);
    client.store(a, 2, &[chains[0].1]);
    assert_eq!(
        client.messages(),
        ["write-write race between `clEnqueueFillBuffer` and `clEnqueueFillBuffer`"]
    );
}

#[test]
fn a_race_is_one_finding_whichever_command_comes_first() {
    let [one, other] = two_queues();
    let [a, b] = [(); 2].map(|()| one.buffer(&[0; 4]));
    let program =
        one.source("kernel void k(global int *a) { *a += 1; }\nkernel void j(global int *a) { *a *= 2; }");
    assert_eq!(build(program, c""), CL_SUCCESS);
    let kernels = [kernel_of(program, &[a]), create!(clCreateKernel(program, c"j".as_ptr())).unwrap()];
    set(kernels[1], 0, &a);
    for order in [[0, 1], [1, 0]] {
        let events = order.map(|side| run([one, other][side], kernels[side], 1, &[]));
        ok!(clWaitForEvents(2, events.as_ptr()));
        let events = order.map(|side| match side {
            0 => one.store(b, 1, &[]),
            _ => enqueue!(clEnqueueCopyBuffer(other.queue, b, a, 0, 0, 4)).unwrap(),
        });
        ok!(clWaitForEvents(2, events.as_ptr()));
    }
    assert_eq!(Vec::from_iter(one.findings().iter().map(|finding| finding.count)), [2, 2]);
}

#[test]
fn atomics_of_two_commands_race_unless_their_scopes_include_both() {
    in_child(&[("OCLAIR_DEVICES", "2")], || {
        let cases = [("work_group", 0, 1), ("device", 0, 0), ("device", 1, 1), ("all_devices", 1, 0)];
        for (scope, device, races) in cases {
            let one = Client::new();
            let device = query!(Handle, clGetContextInfo(one.context, CL_CONTEXT_DEVICES)).unwrap()[device];
            let other = Client { device, ..one }.with_queue(0);
            let program = one.source(&format!(
                "kernel void k(global atomic_int *a) {{
                     atomic_fetch_add_explicit(a, 1, memory_order_relaxed, memory_scope_{scope});
                 }}"
            ));
            assert_eq!(build(program, c"-cl-std=CL3.0"), CL_SUCCESS);
            let kernel = kernel_of(program, &[one.buffer(&[0])]);
            [one, other].into_iter().for_each(|client| _ = run(client, kernel, 1, &[]));
            assert_eq!(one.findings().len(), races, "{scope}");
        }
    });
}

#[test]
fn launches_beside_an_idle_queue_run_in_order_and_race_once_it_wakes() {
    let [one, other] = two_queues();
    let a = one.buffer(&[1]);
    let kernel = one.kernel("kernel void k(global int *a) { *a *= 2; }", &[a]);
    let events = [(); 3].map(|()| run(one, kernel, 1, &[]));
    one.store(a, 3, &[]);
    run(one, kernel, 1, &[]);
    ok!(clWaitForEvents(1, &events[1]));
    assert_eq!(other.read::<i32>(a), [6]);
    assert_eq!(one.messages(), ["read-write race between `clEnqueueReadBuffer` and the kernel `k`"]);
    ok!(clFinish(one.queue));
    run(one, kernel, 1, &[]);
    assert_eq!((one.read::<i32>(a), other.read::<i32>(a), one.findings()), (vec![12], vec![12], vec![]));
}
