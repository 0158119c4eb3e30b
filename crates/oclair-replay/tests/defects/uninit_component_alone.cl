kernel void emit(global float *out)
{
    float4 v;
    v.xyz = 1.0f;
    float4 w = v.wzyx;
    out[get_global_id(0)] = w.x;
}
