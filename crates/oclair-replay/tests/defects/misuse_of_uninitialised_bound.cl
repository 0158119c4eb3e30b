kernel void k(global const int *in, global int *out)
{
    int i = get_global_id(0);
    int greatest;
    out[i] = clamp(in[i], 1, greatest) ? in[0] : in[1];
}
