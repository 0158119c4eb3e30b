kernel void slots(global int *out)
{
    local int next;
    barrier(CLK_LOCAL_MEM_FENCE);
    int slot = atomic_inc(&next);
    out[slot] = 1;
}
