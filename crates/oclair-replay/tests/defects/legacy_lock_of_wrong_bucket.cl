kernel void insert(global const int *keys, volatile global int *locks, global int *sums)
{
    int key = keys[get_global_id(0)];
    int bucket = key % 2, lock = bucket;
    while (atomic_cmpxchg(&locks[lock], 0, 1) != 0)
        ;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    sums[bucket] += key;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(&locks[lock], 0);
}
