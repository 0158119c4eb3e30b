kernel void reduce(global const int *in, global int *out)
{
    local int sums[8];
    int l = get_local_id(0);
    sums[l] = in[l];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 4; step > l; step /= 2) {
        if (l < step)
            sums[l] += sums[l + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (l == 0)
        *out = sums[0];
}
