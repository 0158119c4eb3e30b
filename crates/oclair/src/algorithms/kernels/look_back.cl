// Tells each tile the total of the tiles before it, within one launch, so that a scan reads its input only once.
//
// Each tile publishes its total, and the last of each *block* of GROUP tiles also publishes the block's. A tile
// then combines the earlier tiles of its block and the earlier blocks. The order is fixed, so floats give the same
// bits in every run. Tiles are taken in turn, so a group waits only for groups that have started.
//
// Some GPUs may starve even those. They get a launch for each STAGE, in which all that is awaited is already there.
#define TILE_TOTALS 0
#define BLOCK_TOTALS 1
#define RESULTS 2

// The board starts as zeros. It has a counter for each stage, and then a slot for each total. Each word of a slot
// has 16 bits of the total and a flag, so that atomics need no fence around them.
#define COUNTERS 8
#define WORDS (WIDTH * sizeof(WIDE) / 2)
#define PUBLISHED 0x10000u

typedef volatile global uint Board;

typedef union {
    Number number;
    ushort pieces[WORDS];
} Pieces;

uint poll(Board *word) {
#ifdef __NV_CL_C_VERSION
    // NVIDIA defines a volatile load as a relaxed atomic one, which OpenCL 1.2 cannot spell.
    return *word;
#else
    return atomic_or(word, 0);
#endif
}

void publish(Board *board, ulong slot, Number total) {
    Pieces all;
    all.number = total;
    for (uint k = 0; k < WORDS; k++) atomic_xchg(board + COUNTERS + slot * WORDS + k, all.pieces[k] | PUBLISHED);
}

Number await(Board *board, ulong slot) {
    Pieces all;
    all.number = identity();
    uint flags;
    do {
        flags = PUBLISHED;
#pragma unroll
        for (uint k = 0; k < WORDS; k++) {
            uint word = poll(board + COUNTERS + slot * WORDS + k);
            flags &= word;
            all.pieces[k] = (ushort)word;
        }
    } while (!flags);
    return all.number;
}

uint take_tile(Board *board, local uint *taken) {
    if (ID == 0) *taken = atomic_inc(board + STAGE);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *taken;
}

// Publishes the total of this tile, and in the last stage combines the totals of all tiles before it.
Number look_back(Board *board, uint tile, Number total, local Number (*rows)[ROW + 1]) {
    ulong tiles = get_num_groups(0);
    uint block = tile / GROUP, place = tile % GROUP;
    if (ID == 0) publish(board, tile, total);
    Number mine = identity();
#if STAGE >= BLOCK_TOTALS
    if (ID < place) mine = await(board, tile - place + ID);
    if (place == GROUP - 1) {
        Number others = group_total(mine, rows);
        if (ID == 0) publish(board, tiles + block, combine(others, total));
    }
#endif
#if STAGE == RESULTS
    for (uint earlier = ID; earlier < block; earlier += GROUP) mine = combine(mine, await(board, tiles + earlier));
#endif
    return group_total(mine, rows);
}
