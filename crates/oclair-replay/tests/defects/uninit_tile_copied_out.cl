kernel void evens(global int *out)
{
    local int tile[8];
    size_t own = get_local_id(0);
    if (own % 2 == 0)
        tile[own] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t done = async_work_group_copy(out, tile, 8, 0);
    wait_group_events(1, &done);
}
