kernel void transpose(global const float *in, global float *out)
{
    local float tile[4][4];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = in[4 * y + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tile[x][y] > 0)
        out[4 * y + x] = tile[x][y];
}
