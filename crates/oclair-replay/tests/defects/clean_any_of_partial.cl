kernel void outside(global int *out)
{
    float4 p;
    p.xy = (float2)(get_global_id(0), 0.5f);
    if (any(p.xy > 2.0f))
        return;
    out[get_global_id(0)] = 1;
}
