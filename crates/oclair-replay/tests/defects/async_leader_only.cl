kernel void fetch(global const int *in, global int *sum)
{
    local int tile[4];
    event_t done = 0;
    if (get_local_id(0) == 0)
        done = async_work_group_copy(tile, in + 4 * get_group_id(0), 4, 0);
    wait_group_events(1, &done);
    atomic_add(sum, tile[3 - get_local_id(0)]);
}
