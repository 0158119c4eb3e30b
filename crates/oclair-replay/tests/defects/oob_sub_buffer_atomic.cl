kernel void test(global int *whole, global int *part)
{
    int i = get_global_id(0);
    whole[i] = atomic_add(&part[i], 100);
}
