kernel void planes(global float4 *v)
{
    int i = get_global_id(0);
    if (i % 2 == 0) {
        v[i / 2].x = 1;
        v[i / 2].z = 3;
    } else {
        v[i / 2].y = 2;
        v[i / 2].w = 4;
    }
}
