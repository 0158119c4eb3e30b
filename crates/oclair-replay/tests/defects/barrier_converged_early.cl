kernel void halve(global int *values)
{
    local int busy;
    int v = values[get_global_id(0)];
    while (true) {
        busy = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        v /= 2;
        if (v > 0)
            busy = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        int again = v > 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!again)
            break;
    }
    values[get_global_id(0)] = v;
}
