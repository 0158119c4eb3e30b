// run: optimise schedule_dependence
// with: tracks_uninit
kernel void test(volatile global int *a, volatile global int *b, volatile global int *c, global const int *keys) {
    volatile global int *sum = &a[keys[get_global_id(0)]];
    int seen = 0, expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(sum, expected, as_int(as_float(expected) + 1.0f));
    } while (seen != expected);

    union { int bits; float value; } old, new;
    do {
        old.bits = b[keys[0]];
        new.value = old.value * 2;
    } while (atomic_cmpxchg(&b[keys[0]], old.bits, new.bits) != old.bits);

    for (int top = *c, was; top < keys[1]; top = was)
        if ((was = atomic_cmpxchg(c, top, keys[1])) == top) break;
}
