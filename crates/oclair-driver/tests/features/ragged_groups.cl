// launch 10 7 5 / 4 3 2
// launch 3 / 8

kernel void k(global int *failed) {
    local int cells[24];
    int size = 1;
    for (int axis = 0; axis < 3; axis++) {
        size_t start = get_group_id(axis) * get_enqueued_local_size(axis);
        CHECK(get_local_size(axis) == min(get_enqueued_local_size(axis), get_global_size(axis) - start));
        CHECK(get_global_id(axis) == start + get_local_id(axis));
        size *= get_local_size(axis);
    }
    cells[get_local_linear_id()] = size;
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(cells[size - 1 - get_local_linear_id()] == work_group_reduce_add(1));
}
