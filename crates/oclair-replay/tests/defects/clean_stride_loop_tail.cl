kernel void chunks(global const int *in, global int *out, int n)
{
    local int tile[8];
    int l = get_local_id(0), sum = 0;
    for (int base = 0; base < n; base += 8) {
        tile[l] = base + l < n ? in[base + l] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[7 - l];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[l] = sum;
}
