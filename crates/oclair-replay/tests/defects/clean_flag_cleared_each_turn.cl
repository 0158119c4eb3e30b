kernel void halve(global int *turns)
{
    local int busy;
    int v = get_local_id(0), n = 0;
    for (;; n++) {
        if (get_local_id(0) == 0)
            busy = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((v /= 2) > 0)
            busy = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!busy)
            break;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    *turns = n;
}
