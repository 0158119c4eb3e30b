kernel void fetch(global const int *in, global int *sum)
{
    local int tile[512];
    event_t done = async_work_group_copy(tile, in, 512, 0);
    wait_group_events(1, &done);
    atomic_add(sum, tile[511 - get_local_id(0)]);
}
