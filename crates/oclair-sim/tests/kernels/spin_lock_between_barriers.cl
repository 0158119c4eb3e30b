// Batches that have split must still meet at each barrier, with their private and uniform values intact.
// launch: 600/1 600/3 600/100 600/600
kernel void test(global long *out) {
    local atomic_int lock;
    local int count;
    int seen[3];
    if (get_local_id(0) == 0) {
        atomic_init(&lock, 0);
        count = 0;
    }
    for (int round = 0; round < 3; round++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        while (atomic_exchange_explicit(&lock, 1, memory_order_acquire, memory_scope_work_group)) {}
        count++;
        atomic_store_explicit(&lock, 0, memory_order_release, memory_scope_work_group);
        barrier(CLK_LOCAL_MEM_FENCE);
        seen[round] = count;
    }
    for (int round = 0; round < 3; round++)
        atom_add(out, seen[round] == (round + 1) * get_local_size(0));
}
