kernel void reverse(global const int *in, global int *out, global int *signs)
{
    local int tile[8];
    size_t own = get_local_id(0);
    tile[own] = in[own];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[own] = tile[7 - own];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (out[own ^ 1] > 0)
        signs[own] = 1;
}
