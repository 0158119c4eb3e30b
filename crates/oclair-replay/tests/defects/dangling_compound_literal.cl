kernel void test(global int *out)
{
    int i = get_global_id(0);
    int *weights = (int[]){ 1, 1 };
    if (i & 1)
        weights = (int[]){ 2, i };
    out[i] = weights[1];
}
