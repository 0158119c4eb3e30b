kernel void k(read_only image2d_t image, global int *out)
{
    int i = get_global_id(0);
    out[i] = read_imagef(image, CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR, (int2)(i, 0)).x;
}
