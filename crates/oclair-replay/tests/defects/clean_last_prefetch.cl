kernel void stream(global const int *in, global int *out)
{
    local int tiles[2][4];
    int sum = 0;
    event_t ready = async_work_group_copy(tiles[0], in, 4, 0);
    for (int t = 0; t < 3; t++) {
        wait_group_events(1, &ready);
        if (t < 2)
            ready = async_work_group_copy(tiles[(t + 1) % 2], in + 4 * (t + 1), 4, 0);
        sum += tiles[t % 2][get_local_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}
