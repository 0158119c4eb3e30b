kernel void vecadd(global const float *a, global const float *b, global float *c) {
    size_t i = get_global_id(0);
    // The launch has 1024 work-items, and `c` has room for 1000.
    c[i] = a[i] + b[i];
}
