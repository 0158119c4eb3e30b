// run: optimise schedule_dependence
// with: tracks_uninit
kernel void test(global int *a, global int *b, global int *c, global int *head, global int *full,
                 global int *out, global const int *in, int n) {
    int id = get_global_id(0);
    if (in[id] & 1) out[atomic_inc(a)] = id;

    for (int i = id; i < n; i += get_global_size(0)) {
        int slot = atomic_add(b, 1);
        if (slot < n) out[slot] = in[i];
        else *full = 1;
    }

    local int base;
    if (get_local_id(0) == 0) base = atomic_add(c, 64);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[base + get_local_id(0)] = id;

    out[id] = atomic_xchg(head, id);
}
