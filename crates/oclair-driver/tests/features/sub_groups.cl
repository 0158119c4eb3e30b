// launch 2 / 2
// launch 60 / 10
// launch 700 / 330
// launch 16 16 / 8 16

kernel void k(global int *failed) {
    local int mail[330];
    uint linear = get_local_linear_id(), all = get_local_size(0) * get_local_size(1);
    uint enqueued = get_enqueued_local_size(0) * get_enqueued_local_size(1);
    int id = get_sub_group_id(), i = get_sub_group_local_id(), n = get_sub_group_size();
    CHECK(id == linear / WIDTH && i == linear % WIDTH && n == min(all - id * WIDTH, (uint)WIDTH));
    CHECK(get_max_sub_group_size() == min(enqueued, (uint)WIDTH));
    CHECK(get_num_sub_groups() == (all + WIDTH - 1) / WIDTH);
    CHECK(get_enqueued_num_sub_groups() == (enqueued + WIDTH - 1) / WIDTH);

    // Sub-groups take different paths, while some already wait for the whole group.
    if (id % 3 == 1) {
        CHECK(sub_group_reduce_add((long)i + id) == n * (n - 1) / 2 + n * id);
        CHECK(sub_group_all(id) && sub_group_any(i == n - 1));
    } else {
        for (int round = 0; round < id % 3; round++) {
            CHECK(sub_group_scan_exclusive_add(round) == i * round);
            CHECK(sub_group_broadcast(linear, round % n) == id * WIDTH + round % n);
        }
    }
    CHECK(work_group_reduce_add(sub_group_scan_inclusive_min(1.0f)) == all);

    mail[linear] = linear;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    int neighbour = id * WIDTH + (i + 1) % n;
    CHECK(mail[neighbour] == neighbour);
}
