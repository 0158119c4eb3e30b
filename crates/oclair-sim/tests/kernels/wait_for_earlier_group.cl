// A chained scan: each group adds its size to the total of the one before.
// launch: 1200/1 1200/3 1200/100 1200/600
kernel void test(global long *out, global atomic_int *totals) {
    local int before;
    size_t group = get_group_id(0);
    if (get_local_id(0) == 0) {
        int total = 0;
        while (group > 0 && (total = atomic_load(&totals[group - 1])) == 0) {}
        before = total;
        atomic_store(&totals[group], total + (int)get_local_size(0));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atom_add(out, before + get_local_id(0) == get_global_id(0));
}
