kernel void k(global const int *in, global int *out)
{
    int i = get_global_id(0);
    int greatest = in[i + 1];
    out[i] = clamp(2, 1, greatest);
}
