kernel void planes(global float4 *v)
{
    int i = get_global_id(0);
    if (i % 2 == 0)
        v[i / 2].xz = (float2)(1, 3);
    else
        v[i / 2].yw = (float2)(2, 4);
}
