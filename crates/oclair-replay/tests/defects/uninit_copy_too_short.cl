kernel void pairs(global const float *in, global float *out)
{
    local float tile[8];
    int l = get_local_id(0);
    event_t done = async_work_group_copy(tile, in, 7, 0);
    wait_group_events(1, &done);
    out[l] = tile[2 * l] + tile[2 * l + 1];
}
