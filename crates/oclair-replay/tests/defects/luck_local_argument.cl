kernel void test(global int *out, local char *pool)
{
    ((local int *)pool)[get_local_id(0)] = 1;
    out[get_global_id(0)] = 1;
}
