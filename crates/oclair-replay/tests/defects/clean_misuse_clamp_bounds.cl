kernel void k(global const int *in, global int *out)
{
    int i = get_global_id(0);
    out[i] = in[i] > 3 ? 0 : clamp(2, in[i], 3);
}
