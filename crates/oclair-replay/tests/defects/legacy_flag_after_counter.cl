kernel void chain(global int *ready, global int *tickets, global int *prefix)
{
    int g = get_group_id(0), before = 0;
    if (g > 0) {
        while (atomic_or(&ready[g - 1], 0) == 0)
            ;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        before = prefix[g - 1];
    }
    prefix[g] = before + g;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(&ready[g], 1);
}
