// The holder of the lock leaves the loop, and must run before the lanes that still spin.
// launch: 600/1 600/3 600/100 600/600 20x30/5x6
kernel void test(global long *out, global atomic_int *lock) {
    while (atomic_exchange_explicit(lock, 1, memory_order_acquire, memory_scope_device)) {}
    out[0]++;
    out[1] += get_global_linear_id();
    atomic_store_explicit(lock, 0, memory_order_release, memory_scope_device);
}
