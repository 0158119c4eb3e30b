kernel void both(global const int *in, global int *out)
{
    local int a[4], b[4];
    event_t events[2] = {async_work_group_copy(a, in, 4, 0), async_work_group_copy(b, in + 4, 4, 0)};
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = a[get_local_id(0)] + b[get_local_id(0)];
    wait_group_events(2, events);
}
