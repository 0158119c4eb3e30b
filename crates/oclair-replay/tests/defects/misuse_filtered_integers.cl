kernel void k(read_only image2d_t image, sampler_t sampler, global int *out)
{
    int i = get_global_id(0);
    out[i] = read_imageui(image, sampler, (float2)(i + 0.5f, 0.5f)).x;
}
