kernel void flush(global int *out)
{
    local int tile[4];
    tile[get_local_id(0)] = get_global_id(0);
    event_t done = async_work_group_copy(out + 4 * get_group_id(0), tile, 4, 0);
    wait_group_events(1, &done);
}
