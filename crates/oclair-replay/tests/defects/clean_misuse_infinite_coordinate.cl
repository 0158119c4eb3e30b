kernel void k(read_only image2d_t image, global int *out)
{
    int i = get_global_id(0);
    out[i] = read_imagef(image, CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST, (float2)(4.0f / (i + 1), 0)).x;
}
