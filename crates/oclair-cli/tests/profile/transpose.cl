kernel void naive(const global float *in, global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float value = in[y * n + x];
    out[x * n + y] = value;
}

kernel void tiled(const global float *in, global float *out, int n) {
    local float tile[SIDE][SIDE + PADDING];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * SIDE, top = get_group_id(1) * SIDE;
    tile[y][x] = in[(top + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * n + top + x] = tile[x][y];
}
