kernel void tally(volatile global int *locks, global int *total)
{
    if (get_local_id(0) != 0)
        return;
    volatile global int *lock = locks + 1;
    while (atomic_xchg(lock, 1))
        ;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    *total += get_global_id(0);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
}
