//! `cl_intel_unified_shared_memory`, and fine-grained SVM, which works as its host and shared allocations do.

use oclair_report::Kind;

use crate::client::*;

const HOST: u32 = CL_MEM_TYPE_HOST_INTEL;
const DEVICE: u32 = CL_MEM_TYPE_DEVICE_INTEL;
const SHARED: u32 = CL_MEM_TYPE_SHARED_INTEL;

/// Calls a function of the extension, whose parameters have the types of the arguments.
macro_rules! usm {
    ($name:ident($($argument:expr),*) -> $returned:ty) => {
        // SAFETY: each use has the types that go with the name, and pointers that are good for what it says of them.
        unsafe { extension::<unsafe extern "C" fn($(usm!(@any $argument)),*) -> $returned>(stringify!($name))($($argument),*) }
    };
    (@any $argument:expr) => { _ };
}

/// The kernel has its pointers as arguments, or finds them in a struct, as SYCL's do.
const ADD: [&str; 2] = [
    "kernel void k(global int *out, global int *in) { int i = get_global_id(0); out[i] = in[i] + 1; }",
    "typedef struct { global int *out, *in; } Pair;
     kernel void k(Pair p) { int i = get_global_id(0); p.out[i] = p.in[i] + 1; }",
];

impl Client {
    fn try_allocate(
        self,
        kind: u32,
        properties: &[u64],
        size: usize,
        alignment: u32,
    ) -> Result<Handle, cl_int> {
        let (mut status, properties) = (1, if properties.is_empty() { null() } else { properties.as_ptr() });
        let (context, device, errcode) = (self.context, self.device, &raw mut status);
        let pointer = match kind {
            HOST => usm!(clHostMemAllocINTEL(context, properties, size, alignment, errcode) -> Handle),
            DEVICE => {
                usm!(clDeviceMemAllocINTEL(context, device, properties, size, alignment, errcode) -> Handle)
            }
            _ => usm!(clSharedMemAllocINTEL(context, device, properties, size, alignment, errcode) -> Handle),
        };
        if status == CL_SUCCESS { Ok(pointer) } else { Err(status) }
    }

    fn ints(self, kind: u32, count: usize) -> Handle {
        self.try_allocate(kind, &[], 4 * count, 0).unwrap()
    }

    fn copy(self, to: Handle, from: Handle, size: usize) -> cl_int {
        usm!(clEnqueueMemcpyINTEL(self.queue, CL_TRUE, to, from, size, 0u32, null::<Handle>(), null_mut::<Handle>()) -> cl_int)
    }

    fn fill(self, to: Handle, value: i32, count: usize) -> cl_int {
        let pattern = lend(&value);
        usm!(clEnqueueMemFillINTEL(self.queue, to, pattern, 4usize, 4 * count, 0u32, null::<Handle>(), null_mut::<Handle>()) -> cl_int)
    }

    fn free(self, pointer: Handle) -> cl_int {
        usm!(clMemBlockingFreeINTEL(self.context, pointer) -> cl_int)
    }

    /// Writes the first elements as a program would: directly, unless it is a device allocation.
    fn put(self, kind: u32, to: Handle, values: &[i32]) {
        match kind {
            DEVICE => {
                assert_eq!(self.copy(to, values.as_ptr().cast_mut().cast(), size_of_val(values)), CL_SUCCESS)
            }
            _ => values.iter().enumerate().for_each(|(at, &value)| poke(to, at, value)),
        }
    }

    fn get(self, kind: u32, from: Handle, count: usize) -> Vec<i32> {
        ok!(clFinish(self.queue));
        let mut values = vec![0; count];
        match kind {
            DEVICE => assert_eq!(self.copy(values.as_mut_ptr().cast(), from, 4 * count), CL_SUCCESS),
            _ => values = (0..count).map(|at| peek(from, at)).collect(),
        }
        values
    }

    /// One of [`ADD`], ready to be launched.
    fn adder(self, source: &str, out: Handle, input: Handle) -> Handle {
        let program = self.source(source);
        assert_eq!(build(program, c"-cl-std=CL2.0"), CL_SUCCESS);
        let kernel = kernel_of(program, &[]);
        if source.contains("Pair") {
            assert_eq!(set(kernel, 0, &[out, input]), CL_SUCCESS);
            for name in CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
                ..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL
            {
                ok!(clSetKernelExecInfo(kernel, name, 4, lend(&CL_TRUE)));
            }
        } else {
            for (index, pointer) in [(0u32, out), (1, input)] {
                assert_eq!(usm!(clSetKernelArgMemPointerINTEL(kernel, index, pointer) -> cl_int), CL_SUCCESS);
            }
        }
        kernel
    }

    fn kinds(self) -> Vec<Kind> {
        ok!(clFinish(self.queue));
        self.findings().iter().map(|finding| finding.kind).collect()
    }
}

fn poke(pointer: Handle, index: usize, value: i32) {
    // SAFETY: the tests stay inside their allocations, which the driver keeps for a while even once they are freed.
    unsafe { pointer.cast::<i32>().add(index).write_volatile(value) }
}

fn peek(pointer: Handle, index: usize) -> i32 {
    // SAFETY: as above.
    unsafe { pointer.cast::<i32>().add(index).read_volatile() }
}

/// Every kind of allocation with both kernels, with and without the `host` checker.
fn each_case(test: impl Fn(Client, u32, &str)) {
    for (kind, source) in [HOST, DEVICE, SHARED].into_iter().flat_map(|kind| ADD.map(|source| (kind, source)))
    {
        [Client::new(), Client::immediate()].into_iter().for_each(|client| test(client, kind, source));
    }
}

#[test]
fn data_passes_both_ways_and_bounds_hold() {
    each_case(|client, kind, source| {
        let [out, input] = [4, 5].map(|count| client.ints(kind, count));
        let kernel = client.adder(source, out, input);
        for values in [[0, -1, 7, 0, 0], [0, 0, 256, 1, 0]] {
            client.put(kind, input, &values);
            client.launch(kernel, &[4], &[]);
            assert_eq!(client.get(kind, out, 4), values.map(|value| value + 1)[..4]);
        }
        assert_eq!(client.kinds(), []);
        client.launch(kernel, &[5], &[]);
        assert_eq!(client.kinds(), [Kind::OutOfBounds]);
    });
}

#[test]
fn an_element_that_was_never_written_is_found() {
    each_case(|client, kind, source| {
        let [out, input] = [(); 2].map(|()| client.ints(kind, 8));
        let kernel = client.adder(source, out, input);
        client.put(kind, input, &[0; 3]);
        client.put(kind, input.wrapping_byte_add(16), &[0; 4]);
        client.launch(kernel, &[3], &[]);
        assert_eq!(client.kinds(), []);
        client.launch(kernel, &[8], &[]);
        ok!(clFinish(client.queue));
        let findings = client.findings();
        assert!(
            matches!(&findings[..], [it] if it.kind == Kind::Uninitialized && it.work_item == Some([3, 0, 0]))
        );
        client.put(kind, input.wrapping_byte_add(12), &[0]);
        client.launch(kernel, &[8], &[]);
        client.launch(client.adder(source, input, out), &[8], &[]);
        assert_eq!((client.get(kind, input, 8), client.kinds()), (vec![2; 8], vec![]));
    });
}

#[test]
fn freed_memory_is_known_for_what_it_is() {
    each_case(|client, kind, source| {
        let [out, input] = [(); 2].map(|()| client.ints(kind, 4));
        let kernel = client.adder(source, out, input);
        assert_eq!([client.fill(input, 1, 4), client.free(input)], [CL_SUCCESS; 2]);
        assert_ne!(client.ints(kind, 4), input);
        client.launch(kernel, &[4], &[]);
        assert_eq!(client.messages(), ["read of 4 bytes in freed memory"]);
        assert_eq!([client.copy(out, input, 4), client.free(input)], [CL_INVALID_VALUE; 2]);
        assert_eq!(client.kinds(), [Kind::ApiMisuse; 2]);
    });
}

#[test]
fn a_pointer_that_the_device_cannot_follow_is_a_fault_only_if_it_is_followed() {
    let (client, on_the_stack) = (Client::new(), [1; 4]);
    let out = client.ints(DEVICE, 4);
    let unused = "kernel void k(global int *out, global int *in) { *out = in != 0; }";
    client.launch(client.adder(unused, out, lend(&on_the_stack)), &[1], &[]);
    assert_eq!((client.get(DEVICE, out, 1), client.kinds()), (vec![1], vec![]));
    client.launch(client.adder(ADD[0], out, lend(&on_the_stack)), &[4], &[]);
    assert_eq!(client.messages(), ["read of 4 bytes in memory that the device cannot reach"]);

    let from_one = "kernel void k(global int *out, global int *in) { out[1] = 9; }";
    client.launch(client.adder(from_one, out.wrapping_byte_sub(4), out), &[1], &[]);
    assert_eq!((client.get(DEVICE, out, 1), client.kinds()), (vec![9], vec![]));
}

#[test]
fn indirect_access_must_be_declared() {
    let client = Client::new();
    let [out, input] = [SHARED, DEVICE].map(|kind| client.ints(kind, 1));
    client.fill(input, 4, 1);
    let kernel = client.adder(ADD[1], out, input);
    ok!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 4, lend(&CL_FALSE)));
    client.launch(kernel, &[1], &[]);
    assert_eq!(client.messages(), ["read of 4 bytes in an allocation that the kernel is not said to use"]);
    ok!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, 8, lend(&input)));
    client.launch(kernel, &[1], &[]);
    assert_eq!((client.get(SHARED, out, 1), client.kinds()), (vec![5], vec![]));
}

#[test]
fn the_host_must_wait_before_it_uses_what_a_kernel_does() {
    for source in ADD {
        let client = Client::new();
        let [out, input] = [(); 2].map(|()| client.ints(SHARED, 8));
        [out, input].into_iter().for_each(|pointer| client.put(SHARED, pointer, &[1; 8]));
        let kernel = client.adder(source, out, input);
        client.launch(kernel, &[4], &[]);
        assert_eq!(peek(out, 0), 1);
        // The other halves are the host's to use.
        [out, input].into_iter().for_each(|pointer| poke(pointer, 4, 7));
        assert_eq!((client.get(SHARED, out, 5), client.kinds()), (vec![2, 2, 2, 2, 7], vec![]));

        for (pointer, sort) in [(input, "read-write"), (out, "write-write")] {
            client.launch(kernel, &[4], &[]);
            poke(pointer, 3, 9);
            ok!(clFinish(client.queue));
            assert_eq!(client.messages(), [format!("{sort} race between the host and the kernel `k`")]);
        }
    }
}

#[test]
fn results_stay_right_when_an_allocation_is_no_longer_compared() {
    let client = Client::new();
    let data = client.ints(SHARED, 2);
    client.put(SHARED, data, &[0, 0]);
    let kernel = client.adder(ADD[0], data, data);
    for round in 1..=1100 {
        client.launch(kernel, &[1], &[]);
        poke(data, 1, round);
        if round % 300 == 0 {
            assert_eq!(client.get(SHARED, data, 2), [round; 2]);
        }
    }
    assert_eq!((client.get(SHARED, data, 2), client.kinds()), (vec![1100; 2], vec![]));
}

#[test]
fn the_hosts_own_mistakes_are_found() {
    let client = Client::new();
    let [on_device, shared] = [DEVICE, SHARED].map(|kind| client.ints(kind, 4));
    poke(on_device, 1, 5);
    client.free(on_device);
    assert_eq!(client.messages(), ["the host wrote to a device allocation, which it cannot reach"]);

    assert_eq!(client.fill(shared, 0, 5), CL_INVALID_VALUE);
    assert!(client.messages()[0].ends_with("20 bytes at 0 do not lie in a USM allocation of 16 bytes"));
    client.fill(shared, 0, 4);
    assert_eq!(usm!(clMemFreeINTEL(client.context, shared) -> cl_int), CL_SUCCESS);
    assert_eq!(client.messages(), ["unified shared memory is freed while a command may use it"]);

    let stale = client.ints(HOST, 4);
    client.free(stale);
    poke(stale, 2, 0);
    (0..256).for_each(|_| _ = client.free(client.ints(HOST, 1)));
    assert_eq!(client.messages(), ["the host wrote to an allocation that it had freed"]);
}

#[test]
fn allocations_describe_themselves_and_refuse_bad_requests() {
    let client = Client::new();
    let ask = |pointer: Handle, name: u32| {
        let mut answer = 0usize;
        let status = usm!(clGetMemAllocInfoINTEL(client.context, pointer, name, 8usize, &raw mut answer, null_mut::<usize>()) -> cl_int);
        assert_eq!(status, CL_SUCCESS);
        answer
    };
    let names = [
        CL_MEM_ALLOC_TYPE_INTEL,
        CL_MEM_ALLOC_BASE_PTR_INTEL,
        CL_MEM_ALLOC_SIZE_INTEL,
        CL_MEM_ALLOC_DEVICE_INTEL,
        CL_MEM_ALLOC_FLAGS_INTEL as u32,
    ];
    for kind in [HOST, DEVICE, SHARED] {
        let pointer = client.try_allocate(kind, &[CL_MEM_ALLOC_FLAGS_INTEL, 1, 0], 10, 4096).unwrap();
        let device = if kind == HOST { 0 } else { client.device.addr() };
        assert_eq!(pointer.addr() % 4096, 0);
        assert_eq!(
            names.map(|name| ask(pointer.wrapping_byte_add(9), name)),
            [kind as usize, pointer.addr(), 10, device, 1]
        );
        assert_eq!(
            names.map(|name| ask(pointer.wrapping_byte_add(10), name)),
            [CL_MEM_TYPE_UNKNOWN_INTEL as usize, 0, 0, 0, 0]
        );
        assert_eq!(client.try_allocate(kind, &[], 0, 0), Err(CL_INVALID_BUFFER_SIZE));
        assert_eq!(client.try_allocate(kind, &[], 4, 3), Err(CL_INVALID_VALUE));
        assert_eq!(
            client.try_allocate(kind, &[CL_MEM_ALLOC_FLAGS_INTEL, 6, 0], 4, 0),
            Err(CL_INVALID_PROPERTY)
        );
    }
    assert_eq!(client.free(null_mut()), CL_SUCCESS);
}

#[test]
fn fine_grained_svm_needs_no_map() {
    let client = Client::new();
    let [out, input] = [(); 2].map(|()| cl!(clSVMAlloc(client.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 12, 0)));
    let kernel = client.kernel(ADD[0], &[]);
    ok!(clSetKernelArgSVMPointer(kernel, 0, out));
    ok!(clSetKernelArgSVMPointer(kernel, 1, input));
    client.put(SHARED, input, &[3, 4]);
    client.launch(kernel, &[2], &[]);
    enqueue!(clEnqueueSVMMap(client.queue, CL_TRUE, CL_MAP_READ, out, 8)).unwrap();
    assert_eq!([peek(out, 0), peek(out, 1)], [4, 5]);
    enqueue!(clEnqueueSVMUnmap(client.queue, out)).unwrap();
    assert_eq!(client.kinds(), []);
    client.launch(kernel, &[3], &[]);
    assert_eq!(client.kinds(), [Kind::Uninitialized]);

    let buffer = create!(clCreateBuffer(client.context, CL_MEM_USE_HOST_PTR, 8, out)).unwrap();
    poke(out, 0, 8);
    assert_eq!((client.read::<i32>(buffer), client.kinds()), (vec![8, 5], vec![]));
}
