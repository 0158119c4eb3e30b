void acquire(volatile global int *lock)
{
    while (atomic_cmpxchg(lock, 0, 1))
        ;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
}

void release(volatile global int *lock)
{
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, 0);
}

kernel void account(volatile global int *lock, global int *total, global int *seen)
{
    if (get_group_id(0) < 3) {
        acquire(lock);
        *total += 5;
        release(lock);
    } else {
        acquire(lock);
        *seen = *total;
        release(lock);
    }
}
