// launch 600 / 300

global atomic_ulong total;
global atomic_uint arrivals;
global atomic_flag busy = ATOMIC_FLAG_INIT;
global int guarded;

kernel void k(global int *failed) {
    local atomic_int least;
    local atomic_float sum;
    int lid = get_local_id(0);
    if (lid == 0) {
        atomic_init(&least, 0);
        atomic_store_explicit(&sum, 0, memory_order_relaxed, memory_scope_work_group);
    }
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
    atomic_fetch_min_explicit(&least, -lid, memory_order_relaxed);
    float seen = atomic_load(&sum);
    while (!atomic_compare_exchange_weak(&sum, &seen, seen + 0.5f)) {}
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(atomic_load(&least) == -299 && atomic_load(&sum) == 150);

    if (lid % 100 == 0) {
        while (atomic_flag_test_and_set_explicit(&busy, memory_order_acquire)) {}
        guarded++;
        atomic_flag_clear_explicit(&busy, memory_order_release);
    }
    atomic_fetch_add(&total, 1ul << 32);
    if (atomic_fetch_add_explicit(&arrivals, 1, memory_order_acq_rel, memory_scope_device) == 599)
        CHECK(atomic_exchange(&total, 0) == 600ul << 32 && guarded == 6);
}
