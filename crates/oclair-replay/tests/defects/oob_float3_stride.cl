kernel void heights(global const float *xyz, global float *out)
{
    int i = get_global_id(0);
    out[i] = ((global const float3 *)xyz)[i].z;
}
