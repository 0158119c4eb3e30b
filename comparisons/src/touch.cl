// Does next to nothing, so that the launch is all the cost.
kernel void touch(const global float *a, const global float *b, global float *c, float by) {
    *c = *a + *b * by;
}
