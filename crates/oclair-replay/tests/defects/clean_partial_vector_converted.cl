kernel void colours(global uchar4 *out, global int *red)
{
    float4 c;
    c.xyz = (float3)(0.25f * get_global_id(0));
    uchar4 bytes = convert_uchar4_sat(clamp(c, 0.0f, 1.0f) * 255);
    out[get_global_id(0)] = bytes;
    red[get_global_id(0)] = as_uint(bytes) & 0xff;
}
