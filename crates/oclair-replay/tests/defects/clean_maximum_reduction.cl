kernel void largest(global const int *in, global int *out)
{
    local int best[8];
    int l = get_local_id(0);
    best[l] = l < 6 ? in[l] : 0;
    for (int step = 4; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step) {
            int mine = best[l], other = best[l + step];
            best[l] = other > mine ? other : mine;
        }
    }
    if (l == 0)
        *out = best[0];
}
