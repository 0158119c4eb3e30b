use oclair_report::{Finding, Kind};

use crate::client::*;

#[repr(C)]
struct Node {
    next: Handle,
    value: i64,
}

const SUM_LIST: &str = "typedef struct Node { global struct Node *next; long value; } Node;
kernel void k(global long *sum, global Node *node) { for (*sum = 0; node; node = node->next) *sum += node->value; }";

impl Client {
    pub fn share<T>(self, values: &[T]) -> Handle {
        let pointer = cl!(clSVMAlloc(self.context, CL_MEM_READ_WRITE, size_of_val(values), 0));
        enqueue!(clEnqueueSVMMemcpy(
            self.queue,
            CL_TRUE,
            pointer,
            values.as_ptr().cast(),
            size_of_val(values)
        ))
        .unwrap();
        pointer
    }
}

#[test]
fn a_kernel_follows_the_hosts_pointers_until_one_is_freed() {
    for engine in [c"fast", c"reference"] {
        let client = Client::new();
        client.set_option(c"engine", engine);
        let last = cl!(clSVMAlloc(client.context, 0, 16, 1 << 16));
        assert_eq!(last.addr() % (1 << 16), 0);
        let head = (1..=500).fold(last, |next, value| client.share(&[Node { next, value }]));
        let sum = client.buffer(&[0i64]);
        let kernel = client.kernel(SUM_LIST, &[sum]);
        ok!(clSetKernelArgSVMPointer(kernel, 1, head));
        ok!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, lend(&last)));
        client.launch(kernel, &[1], &[]);
        assert_eq!((client.read::<i64>(sum), client.findings()), (vec![125_250], vec![]));

        enqueue!(clEnqueueSVMFree(client.queue, 1, [last].as_mut_ptr(), None, null_mut())).unwrap();
        client.launch(kernel, &[1], &[]);
        let findings = client.findings();
        // Where the heap has low addresses, as under valgrind, the pointer passes for null with an offset.
        let is_stray = |finding: &Finding| matches!(finding.kind, Kind::OutOfBounds | Kind::NullPointer);
        assert!(!findings.is_empty() && findings.iter().all(is_stray));
    }
}

#[test]
fn a_confined_kernel_reaches_only_its_arguments() {
    use oclair_observe::extension::{CONFINE_KERNELS, ConfineKernels};
    let client = Client::new();
    // SAFETY: the type goes with the name, and the context is valid.
    assert_eq!(unsafe { extension::<ConfineKernels>(CONFINE_KERNELS)(client.context) }, CL_SUCCESS);
    let [passed, other] = [(); 2].map(|()| client.share(&[0]));
    let kernel = client.kernel("kernel void k(global int *a, ulong at) { *(global int *)at = *a + 1; }", &[]);
    ok!(clSetKernelArgSVMPointer(kernel, 0, passed));
    for (target, value, findings) in [(passed, 1, 0), (other, 0, 1)] {
        set(kernel, 1, &target);
        client.launch(kernel, &[1], &[]);
        enqueue!(clEnqueueSVMMap(client.queue, CL_TRUE, CL_MAP_READ, target, 4)).unwrap();
        assert_eq!((*borrow::<i32>(target), client.findings().len()), (value, findings));
        enqueue!(clEnqueueSVMUnmap(client.queue, target)).unwrap();
    }
}

#[test]
fn a_pointer_into_the_middle_has_the_bounds_of_the_whole() {
    let client = Client::new();
    let start = client.share(&[1, 2, 3, 4]);
    let kernel = client.kernel("kernel void k(global int *a) { a[(int)get_global_id(0) - 2] *= 10; }", &[]);
    ok!(clSetKernelArgSVMPointer(kernel, 0, start.wrapping_byte_add(8)));
    client.launch(kernel, &[4], &[]);
    enqueue!(clEnqueueSVMMemFill(client.queue, start.wrapping_byte_add(4), lend(&7), 4, 4)).unwrap();
    enqueue!(clEnqueueSVMMap(client.queue, CL_TRUE, CL_MAP_READ, start, 16)).unwrap();
    assert_eq!((*borrow::<[i32; 4]>(start), client.findings()), ([10, 7, 30, 40], vec![]));
    enqueue!(clEnqueueSVMUnmap(client.queue, start)).unwrap();
    client.launch(kernel, &[5], &[]);
    assert_eq!(client.messages(), ["read of 4 bytes past the end of `a`"]);
}

#[test]
fn a_stored_pointer_finds_a_buffer_that_is_no_longer_an_argument() {
    let client = Client::new();
    let (slot, data, start) = (client.buffer(&[0u64]), client.buffer(&[5, 6]), client.share(&[1, 2]));
    let over_shared = create!(clCreateBuffer(client.context, CL_MEM_USE_HOST_PTR, 8, start)).unwrap();
    let keep = "kernel void k(global ulong *slot, global int *data) { *slot = (ulong)(data + 2); }";
    let follow =
        client.kernel("kernel void k(global ulong *slot) { ((global int *)*slot)[-1] += 10; }", &[slot]);
    for (buffer, is_shared, expected) in [(data, CL_FALSE, [5, 16]), (over_shared, CL_TRUE, [1, 12])] {
        client.launch(client.kernel(keep, &[slot, buffer]), &[1], &[]);
        client.launch(follow, &[1], &[]);
        assert_eq!(client.read::<i32>(buffer), expected);
        assert_eq!(query!(u32, clGetMemObjectInfo(buffer, CL_MEM_USES_SVM_POINTER)), Ok(vec![is_shared]));
    }
    assert_eq!((client.read::<usize>(slot), client.findings()), (vec![start.addr() + 8], vec![]));
}

#[test]
fn misuse_is_refused() {
    let client = Client::new();
    let Client { context, queue, .. } = client;
    for (flags, size, alignment) in
        [(CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 4, 0), (0, 0, 0), (0, 4, 24)]
    {
        assert!(cl!(clSVMAlloc(context, flags, size, alignment)).is_null());
    }
    let start = client.share(&[0; 4]);
    assert_eq!(
        enqueue!(clEnqueueSVMMemcpy(queue, CL_TRUE, start, start.wrapping_byte_add(4), 8)),
        Err(CL_MEM_COPY_OVERLAP)
    );
    assert_eq!(enqueue!(clEnqueueSVMMemFill(queue, start, lend(&0), 4, 20)), Err(CL_INVALID_VALUE));
    assert_eq!(create!(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 20, start)), Err(CL_INVALID_BUFFER_SIZE));
    let kernel = client.kernel("kernel void k(global int *a) { *a = 1; }", &[]);
    assert_eq!(cl!(clSetKernelArgSVMPointer(kernel, 0, lend(&0))), CL_INVALID_ARG_VALUE);
    ok!(clSetKernelArgSVMPointer(kernel, 0, start));
    cl!(clSVMFree(context, start));
    client.launch(kernel, &[1], &[]);
    assert_eq!(client.messages(), ["the buffer for `a` has been released"]);
    cl!(clSVMFree(context, start));
    assert!(client.messages()[0].ends_with("is not the start of a live SVM allocation"));
}
