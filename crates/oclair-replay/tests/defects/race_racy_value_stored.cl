kernel void count(global int *out)
{
    local int n;
    n = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&n);
    int seen = n;
    *out = seen;
}
