// Kernels for the .sim files here. `keep` changes nothing, so a dump shows what was read.

typedef float real;
typedef struct { int low, high; } span;

kernel void keep(global void *a, global void *b, global void *c, global void *d) {}

kernel void typed(global real *reals, global short2 *pairs, global span *spans) {}

kernel void every_kind(global int *out, constant int *table, local int *scratch, global int *absent,
                       span s, int3 v, char c) {
    size_t i = get_global_id(0) + 2 * get_global_id(1);
    scratch[get_local_id(0)] = table[i];
    out[i] = scratch[get_local_id(0)] + (absent ? 0 : s.high - s.low) + v.z + c;
}

kernel void count(global int *out, int n) {
    printf("n is %d\n", n);
    out[0] = n;
}
