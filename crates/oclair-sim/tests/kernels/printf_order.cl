// Text comes by group, then by stretch between barriers, then by work-item.
// launch: 600/300 20x30/20x15
kernel void test(global long *out) {
    int id = get_global_linear_id(), slot = get_local_linear_id();
    if (slot == 0 || slot == 299 || id == 1) printf("%d a\n", id);
    for (int turn = 0; turn < (id == 0 ? 2 : slot == 299); turn++) printf("%d b%d\n", id, turn);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (slot == 0 || slot == 299) printf("%d c\n", id);
}
