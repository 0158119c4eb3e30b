// A megabyte for each work-item makes the batches small.
// launch: 40/1 40/5 40/40
kernel void test(global long *out) {
    int big[1 << 18], id = get_global_id(0), sum = 0;
    for (int k = id; k < 1 << 18; k += 4096) big[k] = id + k / 4096;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = id; k < 1 << 18; k += 4096) sum += big[k];
    atom_add(out, sum == 64 * id + 2016);
}
