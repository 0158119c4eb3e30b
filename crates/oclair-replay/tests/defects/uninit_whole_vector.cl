kernel void emit(global float *out)
{
    float4 v;
    vstore4(v, get_global_id(0), out);
}
