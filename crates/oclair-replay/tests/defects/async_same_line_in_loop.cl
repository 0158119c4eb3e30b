kernel void fetch(global const int *in, global int *out)
{
    local int tiles[2][4];
    event_t done[2];
    for (int t = 0; t < 2; t++)
        done[t] = async_work_group_copy(tiles[t], in + 4 * t, 4, 0);
    wait_group_events(1, done + 1);
    out[get_global_id(0)] = tiles[1][get_local_id(0)];
}
