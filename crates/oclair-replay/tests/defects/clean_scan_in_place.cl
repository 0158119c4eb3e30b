kernel void scan(global int *data)
{
    local int sums[8];
    int l = get_local_id(0);
    sums[l] = data[l];
    for (int step = 1; step < 8; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int left = l >= step ? sums[l - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[l] += left;
    }
    data[l] = sums[l];
}
