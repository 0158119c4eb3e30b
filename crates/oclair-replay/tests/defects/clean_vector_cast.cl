kernel void window(global const float *in, global float4 *out)
{
    int i = get_global_id(0);
    out[i] = vload4(i, in + 1);
}
