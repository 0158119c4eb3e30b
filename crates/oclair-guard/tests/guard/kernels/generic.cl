// The generic address space, program-scope variables, C11's atomics and group functions.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

global int calls[2] = {10, 20};
global int *second = &calls[1];

static int kind(const int *p) { return to_global(p) ? 1 : to_local(p) ? 2 : 3; }

kernel void test(global long *results, global const int *in) {
    local int shared[4];
    int i = get_global_linear_id(), own = 7;
    global long *out = results + 8 + i * 8;
    shared[get_local_linear_id()] = i;
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);

    const int *each[] = {in + i, shared + 1, &own, second};
    out[0] = *each[i % 4] * 10 + kind(each[i % 4]);
    out[1] = work_group_scan_inclusive_add(i) + work_group_broadcast(i, 2) + sub_group_reduce_max(i);
    out[2] = as_ushort((half)i * 1.5h);

    global atomic_int *total = (global atomic_int *)results;
    int seen = atomic_load_explicit(total, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(total, &seen, seen + i)) {}
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    atomic_fetch_or_explicit(total + 1, 1 << i, memory_order_acq_rel, memory_scope_device);
    atomic_store((global atomic_float *)(out + 3), 2.5f);
}
