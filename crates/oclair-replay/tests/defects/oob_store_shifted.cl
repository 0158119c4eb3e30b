kernel void shift(global int *out)
{
    local int tile[4];
    int l = get_local_id(0);
    tile[l + 1] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[l] = tile[3 - l];
}
