// A vector becomes one access with several components, and scalar arithmetic.
kernel void k(global float2 *p) {
    *p = *p * 2.0f;
}
