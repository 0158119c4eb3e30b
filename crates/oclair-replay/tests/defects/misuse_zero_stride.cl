kernel void k(global const int *in, global int *out)
{
    int i = get_global_id(0);
    local int tile[4];
    event_t copy = async_work_group_strided_copy(tile, in, 4, 0, 0);
    wait_group_events(1, &copy);
    out[i] = tile[i];
}
