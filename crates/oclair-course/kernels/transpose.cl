// Transposes an n x n matrix. n is a multiple of TILE.

// The reads run along a row, but the writes run down a column.
kernel void naive(const global float *in, global float *out, uint n) {
    size_t x = get_global_id(0), y = get_global_id(1);
    float value = in[y * n + x];
    out[x * n + y] = value;
}

// A group of TILE x ROWS work-items turns one tile in local memory, so reads and writes both run along rows.
kernel void tiled(const global float *in, global float *out, uint n) {
    local float tile[TILE][TILE + PADDING];
    uint x = get_local_id(0), y = get_local_id(1);
    size_t top = get_group_id(0) * TILE, left = get_group_id(1) * TILE;

#pragma unroll
    for (uint i = 0; i < TILE; i += ROWS) tile[y + i][x] = in[(top + y + i) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint i = 0; i < TILE; i += ROWS) out[(left + y + i) * n + top + x] = tile[x][y + i];
}
