kernel void relay(global const int *in, global int *out)
{
    local int tile[4];
    event_t first = async_work_group_copy(tile, in, 4, 0);
    wait_group_events(1, &first);
    event_t second = async_work_group_copy(out, tile, 4, 0);
    wait_group_events(1, &second);
}
