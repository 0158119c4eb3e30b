// with: checks_arithmetic small_launch
// run: optimise
// With small sizes and arguments, indices need no checks.
kernel void k(global float *out, int n) {
    int x = get_global_id(0);
    for (int y = 0; y < n; y += 4)
        out[y * n + clamp(x - 1, 0, n - 1)] = 0;
}
