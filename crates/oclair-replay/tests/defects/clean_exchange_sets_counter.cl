kernel void restart(global int *counter)
{
    if (get_local_id(0) == 0)
        atomic_xchg(counter, 0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(counter);
}
