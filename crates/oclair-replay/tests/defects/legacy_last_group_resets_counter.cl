kernel void sum(global int *partial, global uint *tickets, global int *total)
{
    local int is_last;
    if (get_local_id(0) == 0) {
        partial[get_group_id(0)] = get_global_id(0);
        write_mem_fence(CLK_GLOBAL_MEM_FENCE);
        is_last = atomic_inc(tickets) == get_num_groups(0) - 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_last && get_local_id(0) == 1) {
        read_mem_fence(CLK_GLOBAL_MEM_FENCE);
        int all = 0;
        for (int g = 0; g < get_num_groups(0); g++)
            all += partial[g];
        *total = all;
        *tickets = 0;
    }
}
