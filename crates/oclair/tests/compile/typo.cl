kernel void clear(global float *out) {
    size_t i = get_global_id(0);
    otu[i] = 0;
}
