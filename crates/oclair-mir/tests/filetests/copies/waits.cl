// run: optimise copies
kernel void test(global int *out, global const int *in) {
    local int tile[64];
    event_t first = async_work_group_copy(tile, in, 64, 0);
    out[0] = 1;
    wait_group_events(1, &first);
    out[1] = tile[1];
    event_t second = async_work_group_copy(tile, in, 64, 0);
    wait_group_events(1, &second);
}
