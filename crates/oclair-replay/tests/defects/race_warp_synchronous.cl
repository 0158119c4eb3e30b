kernel void reduce(global const int *in, global int *out)
{
    local int sums[1024];
    int l = get_local_id(0);
    sums[l] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 512; step > 0; step /= 2) {
        if (l < step)
            sums[l] += sums[l + step];
        if (step > 32)
            barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (l == 0)
        out[get_group_id(0)] = sums[0];
}
