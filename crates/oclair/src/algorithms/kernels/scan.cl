// The tile passes through local memory, since global memory is quick when neighbours take neighbouring elements,
// and a scan is quick when each takes a run. An odd ITEMS keeps those runs in different banks.
KERNEL void scan(Board *board, const global SCALAR *input, ulong count, uint is_inclusive, global SCALAR *output) {
    local Number elements[TILE];
    local Rows rows;
    local uint taken;
    uint tile = take_tile(board, &taken);
    ulong first = (ulong)tile * TILE;
    uint length = tile_length(first, count);
    if (length == TILE) {
#pragma unroll
        for (uint k = 0; k < ITEMS; k++) elements[ID + k * GROUP] = load(input, first + ID + k * GROUP);
    } else {
        for (uint at = ID; at < TILE; at += GROUP) elements[at] = at < length ? load(input, first + at) : identity();
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    local Number *run = elements + ID * ITEMS;
    Number mine = identity(), total;
#pragma unroll
    for (uint k = 0; k < ITEMS; k++) {
        Number next = combine(mine, run[k]);
        run[k] = is_inclusive ? next : mine;
        mine = next;
    }
    Number in_tile = group_scan(mine, rows, &total);
    Number before = combine(look_back(board, tile, total, rows), in_tile);
#if STAGE == RESULTS
#pragma unroll
    for (uint k = 0; k < ITEMS; k++) run[k] = combine(before, run[k]);
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint k = 0; k < ITEMS; k++) {
        uint at = ID + k * GROUP;
        if (at < length) store(elements[at], output, first + at);
    }
#endif
}
