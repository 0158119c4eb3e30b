kernel void sum(global const int *in, global int *partial, global uint *tickets, global int *total)
{
    local int own;
    local bool is_last;
    if (get_local_id(0) == 0)
        own = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&own, in[get_global_id(0)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        partial[get_group_id(0)] = own;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        is_last = atomic_inc(tickets) == get_num_groups(0) - 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (is_last && get_local_id(0) < get_num_groups(0))
        atomic_add(total, partial[get_local_id(0)]);
}
