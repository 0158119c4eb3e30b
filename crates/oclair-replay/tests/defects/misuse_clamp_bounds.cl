kernel void k(global const int *in, global int *out)
{
    int i = get_global_id(0);
    out[i] = clamp(2, in[i], 3);
}
