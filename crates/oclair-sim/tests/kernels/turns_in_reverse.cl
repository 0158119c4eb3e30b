// Each work-item waits for the next one, be it in a later lane, batch or group.
// launch: 300/3 300/20 300/100 300/300
kernel void test(global long *out, global atomic_int *turn) {
    int mine = get_global_size(0) - 1 - get_global_id(0);
    while (atomic_load(turn) != mine) {}
    out[1] += out[0]++;
    atomic_store(turn, mine + 1);
}
