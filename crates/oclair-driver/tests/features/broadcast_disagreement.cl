// launch 8 / 8
// finding the work-items of a group pass different arguments to this barrier: 4 of 8 work-items agree

kernel void k(global int *failed) {
    CHECK(work_group_broadcast(5, get_local_id(0) % 2) == 5);
}
