kernel void product(global const int *m, global int *trace)
{
    local int tile[8][8];
    int x = get_local_id(0), y = get_local_id(1), sum = 0;
    for (int t = 0; t < 2; t++) {
        tile[y][x] = m[get_global_id(1) * 16 + t * 8 + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 8; k++)
            sum += tile[y][k];
    }
    atomic_add(trace, sum);
}
