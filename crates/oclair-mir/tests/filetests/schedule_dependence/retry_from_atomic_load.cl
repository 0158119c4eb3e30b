// run: optimise schedule_dependence
kernel void test(global int *a, global int *b) {
    for (int old = atomic_or(a, 0), seen; (seen = atomic_cmpxchg(a, old, old * 3)) != old;) old = seen;

    int old;
    do old = atomic_add(b, 0);
    while (atomic_cmpxchg(b, old, old * 3) != old);
}
