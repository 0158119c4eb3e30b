kernel void nudge(global int *data)
{
    local int tile[4];
    int l = get_local_id(0), v = data[l], limit;
    if (l != 2)
        limit = 2;
    if (v > limit)
        v--;
    tile[l] = v;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[l] = tile[3 - l];
}
