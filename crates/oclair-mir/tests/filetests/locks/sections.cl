// run: optimise locks
// options: -cl-std=CL3.0
#define TAKE(lock) while (atomic_exchange_explicit(lock, 1, memory_order_acquire, memory_scope_device)) {}
#define GIVE(lock) atomic_store_explicit(lock, 0, memory_order_release, memory_scope_device)
kernel void test(global atomic_int *locks, global int *data, global const int *keys) {
    int key = keys[get_global_id(0)];
    TAKE(locks + key);
    data[key] = 1;
    GIVE(locks + key);
    data[key] = 2;

    // Only one path still holds it.
    TAKE(locks + 1);
    if (key) GIVE(locks + 1);
    data[0] = 3;
    GIVE(locks + 1);
}
