kernel void pass_on(global int *data, global atomic_int *ready, global int *calls, global int *out)
{
    if (get_global_id(0) == 0) {
        *data = 42;
        atomic_store_explicit(ready, 1, memory_order_release, memory_scope_device);
    } else if (get_global_id(0) == 2) {
        while (!atomic_load_explicit(ready, memory_order_acquire, memory_scope_device)) {}
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_global_id(0) == 3)
        *out = *data + atomic_inc(calls);
}
