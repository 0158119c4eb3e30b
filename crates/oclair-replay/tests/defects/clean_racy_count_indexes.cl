kernel void share(global const int *in, global int *out)
{
    local int count;
    if (get_local_id(0) == 7)
        count = 4;
    barrier(CLK_LOCAL_MEM_FENCE);
    int n = count;
    out[get_global_id(0)] = in[n - 1] / n;
}
