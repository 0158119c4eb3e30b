// A read past the image's border gives the nearest pixel, so the kernels need no test for it.
constant sampler_t CLAMPED = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

#define WIDTH (2 * RADIUS + 1)

// The mean of the square around each pixel: WIDTH x WIDTH reads.
kernel void blur_square(read_only image2d_t from, write_only image2d_t to) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int y = -RADIUS; y <= RADIUS; y++)
        for (int x = -RADIUS; x <= RADIUS; x++) sum += read_imagef(from, CLAMPED, pixel + (int2)(x, y));
    write_imagef(to, pixel, sum / (WIDTH * WIDTH));
}

// The mean along one direction. Across and then down gives the square's mean in 2 x WIDTH reads.
kernel void blur_line(read_only image2d_t from, write_only image2d_t to, int2 direction) {
    int2 pixel = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int i = -RADIUS; i <= RADIUS; i++) sum += read_imagef(from, CLAMPED, pixel + i * direction);
    write_imagef(to, pixel, sum / WIDTH);
}
