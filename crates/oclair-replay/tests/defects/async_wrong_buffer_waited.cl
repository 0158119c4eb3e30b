kernel void two(global const int *in, global int *out)
{
    local int a[4], b[4];
    event_t events[2];
    events[0] = async_work_group_copy(a, in, 4, 0);
    events[1] = async_work_group_copy(b, in + 4, 4, 0);
    wait_group_events(1, &events[1]);
    int sum = a[3 - get_local_id(0)];
    wait_group_events(1, &events[0]);
    out[get_global_id(0)] = sum + b[0];
}
