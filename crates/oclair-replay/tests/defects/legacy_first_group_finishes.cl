kernel void sum(global int *partial, global int *tickets, global int *total)
{
    if (get_local_id(0) != 0)
        return;
    partial[get_group_id(0)] = get_group_id(0);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(tickets) == 255)
        for (int g = 0; g < 256; g++)
            *total += partial[g];
}
