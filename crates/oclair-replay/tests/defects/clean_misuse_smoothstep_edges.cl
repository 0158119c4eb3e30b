kernel void k(global const float *in, global int *out)
{
    int i = get_global_id(0);
    out[i] = smoothstep(0.0f, in[i], 9.0f) > 0.5f;
}
