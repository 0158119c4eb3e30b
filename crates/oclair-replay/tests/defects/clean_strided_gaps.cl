kernel void interleave(global int *out)
{
    local int tile[4];
    int l = get_local_id(0);
    tile[l] = l + 10;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t done = async_work_group_strided_copy(out, tile, 4, 2, 0);
    out[2 * l + 1] = -1;
    wait_group_events(1, &done);
}
