kernel void overrun(global int *out) {
    int i = get_global_id(0);
    out[i] = i;
    printf("%d\n", i);
}

kernel void race(global int *out) {
    int i = get_global_id(0);
    out[i == 3000 ? 5 : i] = i;
}

kernel void unset(global int *out) {
    int2 half_set;
    half_set.x = 1;
    if (half_set.y > 0)
        out[0] = 1;
}

kernel void diverge(global int *out) {
    if (get_local_id(0) < 2)
        barrier(CLK_LOCAL_MEM_FENCE);
}

kernel void endless(global int *out) {
    int i = get_global_id(0);
    int step = i == 700 ? 0 : 1;
    for (int k = 0; k < 2; k += step) out[i] = k;
}

kernel void copy(global int *out) {
    local int block[4];
    event_t done = async_work_group_copy(block, out + get_local_id(0), 2, 0);
    wait_group_events(1, &done);
}
