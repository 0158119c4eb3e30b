kernel void scale(global int *out)
{
    local int divisor[1];
    int l = get_local_id(0);
    if (l == 0)
        divisor[0] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l > 3) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l == 7)
            divisor[0] = 2;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[l] = 100 / divisor[0];
}
