// run: optimise schedule_dependence
// with: tracks_uninit
kernel void test(global int *next, global int *ticket, global int *lock, global int *table, global int *count,
                 global int *out, int n) {
    for (int task; (task = atomic_inc(next)) < n;) out[task] = 1;

    if (atomic_inc(ticket) == n) out[0] = out[1];

    while (atomic_cmpxchg(lock, 0, 1)) {}

    for (int at = n; atomic_cmpxchg(&table[at], n, 1) != n; at++) {}

    int old;
    do old = *count;
    while (atomic_cmpxchg(count, old, old + 1) != old);
    out[old] += 1;
}
