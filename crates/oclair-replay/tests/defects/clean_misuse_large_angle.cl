kernel void k(global const float *in, global int *out)
{
    int i = get_global_id(0);
    out[i] = sin(in[i] * 20000) > 0;
}
