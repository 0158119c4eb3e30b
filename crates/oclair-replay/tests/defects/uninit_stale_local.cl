kernel void stale(global int *sum)
{
    local int base;
    if (get_global_id(0) == 0)
        base = 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (base > 0)
        atomic_inc(sum);
}
