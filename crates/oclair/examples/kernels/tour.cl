// Counts the steps that each point of the plane takes to escape the Mandelbrot set.
kernel void mandelbrot(global uint *steps, float2 corner, float2 pixel, uint limit) {
    size_t x = get_global_id(0), y = get_global_id(1);
    float2 c = corner + pixel * (float2)(x, y), z = 0;
    uint n = 0;
    for (; n < limit && dot(z, z) < 4; n++)
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    steps[y * get_global_size(0) + x] = n;
}

// The difference between each sample and the next. The last work-item has no next one.
kernel void slope(const global float *samples, global float *slopes) {
    size_t i = get_global_id(0);
    slopes[i] = samples[i + 1] - samples[i];
}
