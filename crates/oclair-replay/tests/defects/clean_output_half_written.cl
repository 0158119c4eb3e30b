kernel void spread(global int *scratch, global int *out)
{
    int l = get_local_id(0);
    scratch[2 * l] = l;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[l] = 1 + scratch[6 - 2 * l];
}
