kernel void halves(global int *count)
{
    if (get_group_id(0) == 0) {
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(count);
    }
}
