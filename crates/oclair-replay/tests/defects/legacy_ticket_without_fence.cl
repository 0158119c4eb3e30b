kernel void sum(global int *partial, global int *tickets, global int *total)
{
    partial[get_group_id(0)] = get_group_id(0) + 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(tickets) == 3) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        *total = partial[0] + partial[1] + partial[2] + partial[3];
    }
}
