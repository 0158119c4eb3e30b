// Two loops that retry. The second adds floats, and ends with the bits of 2048.0f.
// launch: 600/1 600/3 600/100 600/600
kernel void test(global long *out) {
    global atomic_long *sum = (global atomic_long *)out;
    long expected = 0;
    while (!atomic_compare_exchange_weak(sum, &expected, expected + (long)get_global_id(0))) {}

    float add = get_global_id(0) < 512 ? 4.0f : 0.0f;
    uint old, seen = 0;
    do {
        old = seen;
        seen = atomic_cmpxchg((global uint *)&out[1], old, as_uint(as_float(old) + add));
    } while (seen != old);
}
