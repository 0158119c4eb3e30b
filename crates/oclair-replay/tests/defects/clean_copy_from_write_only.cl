kernel void relay(global const int *in, global int *out)
{
    local int tile[4];
    event_t done = async_work_group_copy(tile, in, 4, 0);
    wait_group_events(1, &done);
    out[get_global_id(0)] = tile[get_local_id(0)];
}
