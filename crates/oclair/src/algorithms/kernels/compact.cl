// An element is only moved, as VALUE_WORDS words. FLAG is an unsigned type, and FLAG_MASK has the bits that make
// it other than zero.
typedef struct {
    VALUE_WORD words[VALUE_WORDS];
} Value;

KERNEL void compact(Board *board, const global Value *input, const global FLAG *flags, ulong count,
                    global Value *output, ulong room, global ulong *kept) {
    local ushort sources[TILE];
    local Rows rows;
    local uint taken;
    uint tile = take_tile(board, &taken);
    ulong first = (ulong)tile * TILE;
    uint length = tile_length(first, count);

    uint mine = 0;
#pragma unroll
    for (uint k = 0; k < ITEMS; k++) {
        uint at = ID * ITEMS + k;
        if (at < length && (flags[first + at] & FLAG_MASK) != 0) mine |= 1u << k;
    }
    ulong total;
    uint rank = (uint)group_scan(popcount(mine), rows, &total);
    for (uint k = 0; k < ITEMS; k++) {
        if (mine >> k & 1) sources[rank++] = (ushort)(ID * ITEMS + k);
    }
    // Its barriers also let all see `sources`.
    ulong before = look_back(board, tile, total, rows);
#if STAGE == RESULTS
    for (uint at = ID; at < total && before + at < room; at += GROUP) output[before + at] = input[first + sources[at]];
    if (ID == 0 && tile == get_num_groups(0) - 1) *kept = before + total;
#endif
}
