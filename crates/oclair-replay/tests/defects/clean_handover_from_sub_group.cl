kernel void pass_on(global int *ready, global int *out)
{
    local int data;
    if (get_global_id(0) == 0)
        data = 42;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    if (get_global_id(0) == 1)
        atomic_xchg(ready, 1);
    if (get_global_id(0) == 2) {
        while (!atomic_or(ready, 0)) {}
        *out = data;
    }
}
