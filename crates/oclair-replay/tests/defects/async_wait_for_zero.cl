kernel void k(global const int *in, global int *out)
{
    int i = get_global_id(0);
    local int tile[4];
    event_t copies[2] = {0, 0};
    if (in[0] == 1) wait_group_events(1, copies);
    copies[0] = async_work_group_copy(tile, in, 2, 0);
    copies[1] = async_work_group_copy(tile + 2, in + 2, 2, copies[0]);
    wait_group_events(2, copies);
    out[i] = tile[i];
}
