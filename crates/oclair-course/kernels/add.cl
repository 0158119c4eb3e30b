// The launch is rounded up to whole work-groups, so the last few work-items have no element.
kernel void add_vectors(const global float *a, const global float *b, global float *sum, uint len) {
    size_t i = get_global_id(0);
    if (i < len) sum[i] = a[i] + b[i];
}

// Neighbouring work-items go down a column, so their elements lie a whole row apart.
kernel void add_by_columns(const global float *a, const global float *b, global float *sum, uint n) {
    size_t row = get_global_id(0), column = get_global_id(1), i = row * n + column;
    if (row < n && column < n) sum[i] = a[i] + b[i];
}

// Neighbouring work-items go along a row, so their elements are neighbours too.
kernel void add_by_rows(const global float *a, const global float *b, global float *sum, uint n) {
    size_t column = get_global_id(0), row = get_global_id(1), i = row * n + column;
    if (row < n && column < n) sum[i] = a[i] + b[i];
}
