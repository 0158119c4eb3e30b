kernel void test(global int *out)
{
    local uchar pool[32];
    local long *wide = (local long *)pool;
    int l = get_local_id(0);
    wide[l] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[l] = wide[3 - l];
}
