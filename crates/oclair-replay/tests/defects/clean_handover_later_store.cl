kernel void pass_on(global atomic_int *stage, global atomic_int *gate, global int *out)
{
    if (get_global_id(0) == 0) {
        atomic_store_explicit(stage, 1, memory_order_release);
        atomic_store_explicit(stage, 2, memory_order_release);
        atomic_store_explicit(gate, 1, memory_order_relaxed);
    } else {
        while (!atomic_load_explicit(gate, memory_order_relaxed)) {}
        while (atomic_load_explicit(stage, memory_order_acquire) != 2) {}
        *out = *(global int *)stage;
    }
}
