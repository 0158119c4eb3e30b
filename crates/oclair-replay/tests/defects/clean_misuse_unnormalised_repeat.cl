kernel void k(read_only image2d_t image, global int *out)
{
    int i = get_global_id(0);
    const sampler_t sampler = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
    out[i] = read_imagef(image, sampler, (float2)(i * 0.25f + 1, 0)).x;
}
