kernel void before(global const int *in, global int *out)
{
    int i = get_global_id(0);
    out[i] = (in + 4)[i - 1];
}
