kernel void k(global atomic_int *ready, global int *out)
{
    int i = get_global_id(0);
    if (i == 0) out[0] = 7;
    if (i == 0) atomic_store_explicit(ready, 1, memory_order_release);
    while (!atomic_load_explicit(ready, memory_order_acquire)) {}
    if (i != 0) out[i] = out[0];
}
