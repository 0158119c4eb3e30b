kernel void moves(global const int *in, global int *a, global int *b, global int *c)
{
    local int tile[8];
    int i = get_global_id(0), held[4];
    for (int k = 0; k < 4; k++)
        held[(k + i) % 4] = in[4 * i + k];
    for (int k = 0; k < 4; k++)
        a[4 * i + k] = held[k];
    vstore4(vload4(i, in).wzyx, i, b);
    event_t done = async_work_group_copy(tile, in, 8, 0);
    wait_group_events(1, &done);
    done = async_work_group_copy(c, tile, 8, 0);
    wait_group_events(1, &done);
}
