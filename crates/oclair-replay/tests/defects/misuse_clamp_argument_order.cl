kernel void k(global const float *in, global int *out)
{
    int i = get_global_id(0);
    out[i] = clamp(0.0f, 2.5f, in[i]);
}
