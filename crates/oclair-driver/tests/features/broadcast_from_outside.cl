// launch 8 4 / 4 2
// finding broadcast from outside the work-group: it has no work-item (1, 2)
// finding broadcast from outside the sub-group: it has no work-item 8

kernel void k(global int *failed) {
    CHECK(work_group_broadcast(5, 1, 2) == 5);
    CHECK(sub_group_broadcast(5, 8) == 5);
}
