kernel void k(global const float *in, global int *out)
{
    int i = get_global_id(0);
    out[i] = normalize((float2)(in[i] * 1e20f, 0)).x > 0.5f;
}
