kernel void halves(global int *count)
{
    if (get_local_id(0) < 512) {
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(count);
    }
}
