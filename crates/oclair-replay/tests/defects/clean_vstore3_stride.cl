kernel void points(global float *xyz)
{
    int i = get_global_id(0);
    vstore3((float3)(i), i, xyz);
}
