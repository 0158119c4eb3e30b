kernel void sum(global int *partial, global int *tickets, global int *total)
{
    partial[get_global_id(0)] = get_global_id(0);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0 && atomic_inc(tickets) == 3)
        for (int k = 0; k < 16; k++)
            *total += partial[k];
}
