kernel void window(global const float *in, global float4 *out)
{
    int i = get_global_id(0);
    out[i] = ((global const float4 *)(in + 1))[i];
}
