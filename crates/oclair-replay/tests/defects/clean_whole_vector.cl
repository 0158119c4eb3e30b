kernel void emit(global float *out)
{
    float4 v;
    v.y = 1;
    vstore4(v, get_global_id(0), out);
}
