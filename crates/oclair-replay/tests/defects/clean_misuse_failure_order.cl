kernel void k(global atomic_int *in, global int *out)
{
    int i = get_global_id(0);
    int expected = 2;
    out[i] = atomic_compare_exchange_strong_explicit(in + i, &expected, 0, memory_order_acq_rel, memory_order_acquire);
}
