kernel void test(global int *out)
{
    int i = get_global_id(0);
    int *previous = 0;
    for (int k = 0; k <= i; k++) {
        int current = k * 3;
        if (previous)
            out[i] += current - *previous;
        previous = &current;
    }
}
