// Images of each shape, with their queries.
constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

kernel void images(global float4 *out, image2d_t plane, image3d_t volume, image1d_array_t rows, write_only image2d_t result)
{
    int i = get_global_id(0);
    out += 5 * i;
    out[0] = read_imagef(plane, smooth, (float2)(i * 0.4f, 1.3f));
    out[1] = convert_float4(read_imagei(volume, nearest, (int4)(i, 1, 1, 0)));
    out[2] = convert_float4(read_imageui(rows, (int2)(i, 1)));
    out[3] = convert_float4(get_image_dim(volume)) + get_image_width(plane) + 10 * get_image_array_size(rows);
    out[4] = (float4)(get_image_channel_data_type(volume), get_image_channel_order(rows), get_image_height(plane), 0);
    write_imagei(result, (int2)(i, 0), (int4)(-200 * i));
}
