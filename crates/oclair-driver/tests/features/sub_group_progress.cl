// One work-item waits for the last sub-group, which must get through its own meetings meanwhile.
// launch 128 / 128

kernel void k(global int *failed) {
    local atomic_int flag;
    if (get_local_id(0) == 0)
        atomic_init(&flag, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    int seen = 0;
    if (get_local_id(0) == 1)
        while (!(seen = atomic_load(&flag))) {}
    int sum = sub_group_reduce_add(seen + 1);
    if (get_local_id(0) == 127)
        atomic_store(&flag, sum);
    CHECK(sum == (get_sub_group_id() ? WIDTH : 2 * WIDTH));
}
