kernel void again(global int *out)
{
    int n = 0;
top:
    barrier(CLK_LOCAL_MEM_FENCE);
    if (++n < 2 + (get_local_id(0) == 3))
        goto top;
    out[get_local_id(0)] = n;
}
