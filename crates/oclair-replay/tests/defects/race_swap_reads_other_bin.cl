kernel void maxima(global const int *in, volatile global int *bins)
{
    int value = in[get_global_id(0)], bin = value & 1;
    int seen = bins[1 - bin], expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(&bins[bin], expected, max(expected, value));
    } while (seen != expected);
}
