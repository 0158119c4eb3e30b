use crate::client::*;

#[test]
fn arguments_must_fit_their_parameters() {
    let client = Client::new();
    let kernel = client.kernel("kernel void k(global int *a, local int *b, float3 c) {}", &[]);
    assert_eq!(set(kernel, 3, &0), CL_INVALID_ARG_INDEX);
    assert_eq!(set(kernel, 0, &0u8), CL_INVALID_ARG_SIZE);
    assert_eq!(set(kernel, 0, &client.queue), CL_INVALID_MEM_OBJECT);
    assert_eq!(set(kernel, 1, &0), CL_INVALID_ARG_VALUE);
    assert_eq!(set(kernel, 2, &[0f32; 3]), CL_INVALID_ARG_SIZE);
    assert_eq!(cl!(clSetKernelArg(kernel, 2, 16, null())), CL_INVALID_ARG_VALUE);
    ok!(clSetKernelArg(kernel, 0, size_of::<Handle>(), null()));
    ok!(clSetKernelArg(kernel, 1, 1 << 30, null()));
    assert_eq!(client.launch(kernel, &[1], &[]), CL_INVALID_KERNEL_ARGS);
    assert_eq!(set(kernel, 2, &[0f32; 4]), CL_SUCCESS);
    assert_eq!(client.launch(kernel, &[1], &[]), CL_OUT_OF_RESOURCES);
    assert_eq!(
        query!(u64, clGetKernelWorkGroupInfo(kernel, null_mut(), CL_KERNEL_LOCAL_MEM_SIZE)),
        Ok(vec![1 << 30])
    );
}

#[test]
fn parameters_are_described_on_request() {
    let program =
        Client::new().source("typedef float4 real4; kernel void k(constant real4 *restrict data) {}");
    assert_eq!(build(program, c""), CL_SUCCESS);
    let kernel = kernel_of(program, &[]);
    assert_eq!(
        query!(u8, clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME)),
        Err(CL_KERNEL_ARG_INFO_NOT_AVAILABLE)
    );
    ok!(clReleaseKernel(kernel));
    assert_eq!(build(program, c"-cl-kernel-arg-info"), CL_SUCCESS);
    let kernel = kernel_of(program, &[]);
    assert_eq!(query_text!(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME)), "data");
    assert_eq!(query_text!(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_NAME)), "real4*");
    let qualifiers = u64::from(CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT);
    assert_eq!(
        query!(u64, clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER)),
        Ok(vec![qualifiers])
    );
}

#[test]
fn sizes_are_checked() {
    let client = Client::new();
    let kernel = client.kernel("kernel void k() {}", &[]);
    assert_eq!(client.launch(kernel, &[1; 4], &[]), CL_INVALID_WORK_DIMENSION);
    assert_eq!(client.launch(kernel, &[10], &[3]), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(client.launch(kernel, &[10], &[0]), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(client.launch(kernel, &[64, 64], &[64, 64]), CL_INVALID_WORK_GROUP_SIZE);
    assert_eq!(client.launch(kernel, &[2048], &[2048]), CL_INVALID_WORK_ITEM_SIZE);
    assert_eq!(client.launch(kernel, &[usize::MAX; 3], &[]), CL_INVALID_GLOBAL_WORK_SIZE);
    assert_eq!(
        enqueue!(clEnqueueNDRangeKernel(client.queue, kernel, 1, &usize::MAX, &2, null())),
        Err(CL_INVALID_GLOBAL_OFFSET)
    );
    assert_eq!(client.launch(kernel, &[4, 0], &[]), CL_SUCCESS);
}

#[test]
fn a_local_size_left_open_is_chosen_or_the_required_one() {
    let client = Client::new();
    let buffer = client.buffer(&[0]);
    for (attribute, expected) in [("", 250), ("__attribute__((reqd_work_group_size(8, 1, 1)))", 8)] {
        let text = format!("kernel {attribute} void k(global int *a) {{ *a = get_local_size(0); }}");
        assert_eq!(client.launch(client.kernel(&text, &[buffer]), &[1000], &[]), CL_SUCCESS);
        assert_eq!(client.read::<i32>(buffer), [expected]);
    }
}

#[test]
fn the_largest_group_of_a_kernel_can_be_launched() {
    let client = Client::new();
    for (attribute, expected) in [("", 1024), ("__attribute__((reqd_work_group_size(8, 1, 1)))", 8)] {
        let kernel = client.kernel(&format!("kernel {attribute} void k() {{}}"), &[]);
        let size = query!(usize, clGetKernelWorkGroupInfo(kernel, client.device, CL_KERNEL_WORK_GROUP_SIZE))
            .unwrap();
        assert_eq!((size[0], client.launch(kernel, &size, &size)), (expected, CL_SUCCESS));
    }
}

#[test]
fn a_launch_and_a_clone_keep_the_arguments_that_they_were_made_with() {
    let client = Client::new();
    let (buffer, gate) = (client.buffer(&[0]), client.user_event());
    let kernel = client.kernel("kernel void k(global int *a, int n) { *a = *a * 10 + n; }", &[buffer]);
    set(kernel, 1, &1);
    enqueue!(clEnqueueTask(client.queue, kernel), &[gate]).unwrap();
    set(kernel, 1, &2);
    let clone = create!(clCloneKernel(kernel)).unwrap();
    set(kernel, 1, &3);
    for kernel in [clone, kernel] {
        enqueue!(clEnqueueTask(client.queue, kernel)).unwrap();
        ok!(clReleaseKernel(kernel));
    }
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(client.read::<i32>(buffer), [123]);
}
