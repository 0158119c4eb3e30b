// run: optimise schedule_dependence
// with: tracks_uninit
kernel void test(global atomic_int *product) {
    int old = atomic_load(product);
    while (!atomic_compare_exchange_weak(product, &old, old * 3)) {}
}
