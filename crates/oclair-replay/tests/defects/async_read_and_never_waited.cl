void finish(event_t event)
{
}

kernel void fetch(global const int *in, global int *out)
{
    local int tile[4];
    finish(async_work_group_copy(tile, in, 4, 0));
    out[get_global_id(0)] = tile[3 - get_local_id(0)];
}
