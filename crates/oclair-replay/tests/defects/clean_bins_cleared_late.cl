kernel void histogram(global const int *in, global int *out)
{
    local int bins[4];
    int l = get_local_id(0);
    if (l < 4)
        bins[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&bins[in[get_global_id(0)] % 4]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 4)
        atomic_add(&out[l], bins[l]);
}
