kernel void left(global int *sum)
{
    local int tile[4][4];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = x + y;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (y > 0)
        atomic_add(sum, tile[y][max(x - 1, 0)]);
}
