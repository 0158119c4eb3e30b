kernel void slots(global int *out)
{
    local int next;
    next = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int slot = atomic_inc(&next);
    out[slot] = 1;
}
