kernel void fetch(global const int *in, global int *sum)
{
    local int tile[4];
    int start = 4 * get_group_id(0), count = min(4, 10 - start);
    event_t done = async_work_group_copy(tile, in + start, count, 0);
    wait_group_events(1, &done);
    if (get_local_id(0) < count)
        atomic_add(sum, tile[get_local_id(0)]);
}
