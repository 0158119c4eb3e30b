kernel void tally(global int *out)
{
    volatile local int lock;
    local int total;
    if (get_local_id(0) == 0)
        lock = total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (bool done = false; !done;)
        if (atomic_xchg(&lock, 1) == 0) {
            mem_fence(CLK_LOCAL_MEM_FENCE);
            total += get_global_id(0);
            mem_fence(CLK_LOCAL_MEM_FENCE);
            atomic_xchg(&lock, 0);
            done = true;
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_group_id(0)] = total;
}
