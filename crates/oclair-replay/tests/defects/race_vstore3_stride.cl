kernel void points(global float *xyz)
{
    int i = get_global_id(0);
    vstore4((float4)(i, i, i, -1), 0, xyz + 3 * i);
}
