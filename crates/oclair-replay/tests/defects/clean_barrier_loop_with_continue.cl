kernel void skip(global int *out)
{
    int l = get_local_id(0), t = 0;
    while (t < 4) {
        barrier(CLK_LOCAL_MEM_FENCE);
        t++;
        if (t == l)
            continue;
        out[l] += t;
        if (l % 2)
            continue;
        out[l] *= 2;
    }
}
