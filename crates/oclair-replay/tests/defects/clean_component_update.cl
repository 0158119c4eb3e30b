kernel void alpha(global float4 *pixels)
{
    pixels[get_global_id(0)].w = 1;
}
