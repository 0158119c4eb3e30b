kernel void heights(global const float *xyz, global float *out)
{
    int i = get_global_id(0);
    out[i] = vload3(i, xyz).z;
}
