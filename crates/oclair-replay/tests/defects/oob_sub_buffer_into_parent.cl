void update(global int *at, int i)
{
    *at += 10 * i;
}

kernel void test(global int *whole, global int *part)
{
    int i = get_global_id(0);
    update(part + i - 1, i + 1);
}
