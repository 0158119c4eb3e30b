kernel void lengths(global float *data)
{
    float4 v;
    v.xyz = (float3)(data[get_global_id(0)]);
    v *= 2.0f;
    data[get_global_id(0)] = dot(v, v);
}
