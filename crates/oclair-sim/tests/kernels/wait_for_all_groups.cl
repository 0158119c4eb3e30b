// A barrier across the launch, where every group but one waits for a later one.
// launch: 1200/8 1200/100 1200/600
kernel void test(global long *out, global atomic_int *arrived, global int *slots) {
    size_t id = get_global_id(0), other = get_global_size(0) - 1 - id;
    slots[id] = id + 1;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    if (get_local_id(0) == 0) {
        atomic_fetch_add(arrived, 1);
        while (atomic_load(arrived) < get_num_groups(0)) {}
    }
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    atom_add(out, slots[other] == other + 1);
}
