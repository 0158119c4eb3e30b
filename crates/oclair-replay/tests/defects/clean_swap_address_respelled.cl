kernel void scatter(global const int *keys, global float *sums, int base)
{
    int i = get_global_id(0);
    int seen = as_int(sums[base + keys[i] % 3]), expected;
    do {
        expected = seen;
        volatile global int *cell = (volatile global int *)(sums + base) + keys[i] % 3;
        seen = atomic_cmpxchg(cell, expected, as_int(as_float(expected) + 1));
    } while (seen != expected);
}
