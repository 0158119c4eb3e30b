kernel void k(read_only image2d_t from, write_only image2d_t to, global int *out)
{
    int i = get_global_id(0);
    out[i] = read_imagef(from, (int2)(i, 0)).x;
    if (out[i] > 0) write_imagef(to, (int2)(i, 0), (float4)(0));
}
