kernel void pass_on(global int *data, global int *calls, global int *out)
{
    if (get_local_id(0) == 0)
        *data = 42;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 1) {
        int seen = *data;
        *out = seen + atomic_inc(calls);
    }
}
