kernel void lanes(global float *out)
{
    float4 v = (float4)(1, 2, 3, 4);
    int i = get_global_id(0);
    out[i] = ((float *)&v)[i & 3];
}
