kernel void k(global atomic_int *in, global int *out)
{
    int i = get_global_id(0);
    out[i] = atomic_load_explicit(in + i, memory_order_acq_rel);
}
