// Adds two vectors. It has no guard, so it needs exactly one work-item for each element.
kernel void add(const global float *a, const global float *b, global float *sum) {
    size_t i = get_global_id(0);
    sum[i] = a[i] + b[i];
}

// Squares each element in place.
kernel void square(global float *x) {
    size_t i = get_global_id(0);
    x[i] *= x[i];
}
