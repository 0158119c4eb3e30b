kernel void peak(global int *data)
{
    local int tile[5];
    int l = get_local_id(0), v = data[l];
    tile[l] = v;
    tile[4] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int right = tile[l + 1];
    if (right > v)
        v = right - 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[l] = v;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[l] = tile[3 - l];
}
