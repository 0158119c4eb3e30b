kernel void collatz(global int *data)
{
    local int steps[4];
    int l = get_local_id(0), v = data[get_global_id(0)];
    for (int round = 0; round < 2; round++) {
        int n = 0;
        for (;; n++) {
            if (v == 1)
                goto done;
            if (n == 9)
                break;
            v = v % 2 ? 3 * v + 1 : v / 2;
        }
        n = -n;
    done:
        steps[l] = n;
        barrier(CLK_LOCAL_MEM_FENCE);
        v = abs(steps[3 - l]) + 1;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    data[get_global_id(0)] = v;
}
