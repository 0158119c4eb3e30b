// launch 8 / 8
// finding the work-items of a group name different sources for a broadcast: this work-item names 1, but the group's first names 0

kernel void k(global int *failed) {
    CHECK(work_group_broadcast(5, get_local_id(0) % 2) == 5);
}
