// expect: data-race
// Neighbouring tasks share a cell. It shows only if different groups get them, as on any GPU.
// launch: 1024 / 256
// arg: <size=4 int fill=0>
// arg: <size=1028 int fill=0>
kernel void test(global int *next, global int *cells) {
    if (get_local_id(0) != 0) return;
    for (int task = atomic_inc(next); task < 64; task = atomic_inc(next))
        for (int k = 0; k < (FIXED ? 4 : 5); k++)
            cells[task * 4 + k] += task + 1; // here
}
