// The last group along an axis is smaller, and its barriers wait for its own work-items only.
// launch: 1001/3 1001/64 1001/600 1001/1024+5 77x13/8x4 7x11x13/2x3x4+1x2x3 7x11x13/8x8x8
kernel void test(global long *out, local int *slots) {
    size_t size = get_local_size(0) * get_local_size(1) * get_local_size(2), slot = get_local_linear_id();
    slots[slot] = slot;
    barrier(CLK_LOCAL_MEM_FENCE);
    bool fits = true;
    for (uint axis = 0; axis < get_work_dim(); axis++) {
        size_t first = get_group_id(axis) * get_enqueued_local_size(axis);
        fits &= get_global_id(axis) == get_global_offset(axis) + first + get_local_id(axis);
        fits &= get_local_size(axis) == min(get_enqueued_local_size(axis), get_global_size(axis) - first);
    }
    atom_inc(&out[0]);
    atom_add(&out[1], get_global_linear_id());
    atom_add(&out[2], slots[size - 1 - slot] == size - 1 - slot);
    atom_add(&out[3], fits);
}
