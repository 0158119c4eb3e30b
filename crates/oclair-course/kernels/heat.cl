// One time step of the heat equation on a strip of rows, which has a halo row above it and one below.
// The launch covers the strip without its halos. The left and right edges are held at zero.
kernel void diffuse(const global float *now, global float *next) {
    size_t x = get_global_id(0), width = get_global_size(0), i = (get_global_id(1) + 1) * width + x;
    float left = x > 0 ? now[i - 1] : 0, right = x + 1 < width ? now[i + 1] : 0;
    // Both products are by powers of two, and so exact: fusing them with a sum changes nothing.
    next[i] = 0.5f * now[i] + 0.125f * (left + right + now[i - width] + now[i + width]);
}
