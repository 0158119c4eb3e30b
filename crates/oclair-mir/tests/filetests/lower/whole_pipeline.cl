// The array is unrolled and replaced by values, and the offset folds into the access.
// run: optimise vectorise
kernel void k(global int *p, int n) {
    int a[2];
    for (int i = 0; i < 2; i++) a[i] = n + i;
    p[get_global_id(0)] = a[0] * a[1];
}
