// </script><script>alert("&")</script>
int halve(int x) {
    return x % 2 ? x : x / 2;
}

kernel void paths(global int *out, global int *total) {
    int i = get_global_id(0), spare[2] = {1, 2};
    for (int k = 0; k < i % 4; k++)
        spare[0] += halve(k);
    switch (i % 3) {
    case 0:
        spare[1] = halve(1);
        break;
    case 5:
        spare[1] = 0;
    }
    if (i % 32 == 0 && i >= 0)
        atomic_inc(total);
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[i] = spare[0] + spare[1];
}

kernel void unused(global int *out) {
    if (*out)
        *out = 0;
}
