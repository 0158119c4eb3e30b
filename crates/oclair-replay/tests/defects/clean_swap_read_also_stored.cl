kernel void reserve(volatile global int *top, global int *starts)
{
    int first = *top, seen = first, expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(top, expected, expected + 3);
    } while (seen != expected);
    starts[get_global_id(0)] = seen;
}
