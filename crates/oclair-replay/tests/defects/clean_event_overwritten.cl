kernel void fetch(global const int *in, global int *out)
{
    local int a[4], b[4];
    event_t done = async_work_group_copy(a, in, 4, 0);
    done = async_work_group_copy(b, in + 4, 4, done);
    wait_group_events(1, &done);
    out[get_global_id(0)] = b[get_local_id(0)];
}
