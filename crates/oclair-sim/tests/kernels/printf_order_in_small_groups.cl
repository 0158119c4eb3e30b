// Groups that share a batch print as if they ran one after another.
// launch: 4/2 6000/2
kernel void test(global long *out) {
    int id = get_global_id(0);
    if (id < 4) printf("%d\n", id);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 4) printf("-%d\n", id);
}
