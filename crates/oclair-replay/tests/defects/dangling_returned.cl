int *digits(int x)
{
    int both[2] = { x / 10, x % 10 };
    int *start = both;
    return start;
}

kernel void test(global int *out)
{
    int i = get_global_id(0);
    out[i] = digits(40 + i)[1];
}
