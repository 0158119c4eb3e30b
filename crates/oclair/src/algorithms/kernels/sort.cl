// One pass of a radix sort, from the least significant digit. Each work-group has a range of tiles. It counts
// their digits, the host scans all counts, and then it moves each key to its place.
//
// KEY is the unsigned type of a key's size, and INDEX holds any place. A key with its top bit clear is flipped by
// FLIP_POSITIVE and any other by FLIP_NEGATIVE, after which keys compare as unsigned.

#define RADIX 256
#define TOP_BIT ((KEY)1 << (8 * sizeof(KEY) - 1))

KEY to_ordered(KEY key) { return key ^ (key & TOP_BIT ? FLIP_NEGATIVE : FLIP_POSITIVE); }

KEY from_ordered(KEY key) { return key ^ (key & TOP_BIT ? FLIP_POSITIVE : FLIP_NEGATIVE); }

uint digit_of(KEY ordered, uint shift) { return (uint)(ordered >> shift) % RADIX; }

KERNEL void count_digits(const global KEY *keys, ulong count, ulong share, uint shift, global INDEX *counts) {
    local uint histogram[RADIX];
    for (uint digit = ID; digit < RADIX; digit += GROUP) histogram[digit] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    ulong start = get_group_id(0) * share, end = min(start + share, count);
    for (ulong first = start; first < end; first += TILE) {
        uint length = tile_length(first, count);
        const global KEY *mine = keys + first;
        if (length == TILE) {
            KEY loaded[ITEMS];
#pragma unroll
            for (uint k = 0; k < ITEMS; k++) loaded[k] = mine[ID + k * GROUP];
#pragma unroll
            for (uint k = 0; k < ITEMS; k++) atomic_inc(histogram + digit_of(to_ordered(loaded[k]), shift));
        } else {
            for (uint at = ID; at < length; at += GROUP) atomic_inc(histogram + digit_of(to_ordered(mine[at]), shift));
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint digit = ID; digit < RADIX; digit += GROUP) counts[digit * get_num_groups(0) + get_group_id(0)] = histogram[digit];
}

// A *team* is a row of work-items, which ranks a run of the tile's keys, one from each member at a time.
#define TEAM ROW
#define TEAMS ROWS
// The digits whose places a work-item keeps track of.
#define OWNED (RADIX / GROUP)

void team_barrier(void) {
#if defined(__NV_CL_C_VERSION) && GROUP >= 32
    asm volatile("bar.warp.sync 0xffffffff;" ::: "memory");
#else
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

// Counts a key, and gives the number of the team's earlier keys with its digit. The low half of `word` is their
// count. Each member also adds its own bit to the high half, so the change tells who else has this digit.
uint rank_in_team(local uint *word) {
    uint member = ID % TEAM, before = *word;
    team_barrier();
    atomic_add(word, (0x10000u << member) + 1);
    team_barrier();
    uint peers = (*word - before) >> 16;
    return (before & 0xffff) + popcount(peers & ((1u << member) - 1));
}

#ifdef VALUE_WORD
typedef struct {
    VALUE_WORD words[VALUE_WORDS];
} Value;
#define VALUES , const global Value *values, global Value *sorted_values
#else
#define VALUES
#endif

KERNEL void scatter(const global KEY *keys, ulong count, ulong share, uint shift, const global INDEX *places,
                    global KEY *sorted VALUES) {
    local uint table[TEAMS][RADIX];
    // A key's place in `sorted`, less its place in `staged`.
    local INDEX moves[RADIX];
    local KEY staged[TILE];
#ifdef VALUE_WORD
    local ushort sources[TILE];
#endif
    local Rows rows;
    local uint *team = table[ID / TEAM];
    uint first_in_tile = ID / TEAM * (TEAM * ITEMS) + ID % TEAM;

    INDEX next[OWNED];
    for (uint d = 0; d < OWNED; d++) next[d] = places[(ID * OWNED + d) * get_num_groups(0) + get_group_id(0)];

    ulong start = get_group_id(0) * share, end = min(start + share, count);
    for (ulong first = start; first < end; first += TILE) {
        uint length = tile_length(first, count);
        // The largest key fills up the last tile. The sort is stable, so it stays at the end.
        KEY mine[ITEMS];
        const global KEY *tile = keys + first;
#pragma unroll
        for (uint k = 0; k < ITEMS; k++) {
            uint at = first_in_tile + k * TEAM;
            mine[k] = at < length ? to_ordered(tile[at]) : (KEY)-1;
        }
#pragma unroll
        for (uint t = 0; t < TEAMS; t++) {
            for (uint d = 0; d < OWNED; d++) table[t][ID * OWNED + d] = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        ushort ranks[ITEMS];
#pragma unroll
        for (uint k = 0; k < ITEMS; k++) ranks[k] = (ushort)rank_in_team(team + digit_of(mine[k], shift));
        barrier(CLK_LOCAL_MEM_FENCE);

        // Each count becomes the place in the tile where the team's keys with that digit start.
        uint owned = 0, all;
        for (uint d = 0; d < OWNED; d++) {
#pragma unroll
            for (uint t = 0; t < TEAMS; t++) owned += table[t][ID * OWNED + d] & 0xffff;
        }
        uint place = group_scan(owned, rows, &all);
        for (uint d = 0; d < OWNED; d++) {
            uint digit = ID * OWNED + d;
            INDEX move = next[d] - place;
            moves[digit] = move;
#pragma unroll
            for (uint t = 0; t < TEAMS; t++) {
                uint counted = table[t][digit] & 0xffff;
                table[t][digit] = place;
                place += counted;
            }
            next[d] = move + place;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        // Sorting the tile first lets neighbours write neighbouring elements.
#pragma unroll
        for (uint k = 0; k < ITEMS; k++) {
            uint at = team[digit_of(mine[k], shift)] + ranks[k];
            staged[at] = mine[k];
#ifdef VALUE_WORD
            sources[at] = (ushort)(first_in_tile + k * TEAM);
#endif
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (uint k = 0; k < ITEMS; k++) {
            uint at = ID + k * GROUP;
            KEY key = staged[at];
            INDEX to = moves[digit_of(key, shift)] + at;
            if (at < length) {
                sorted[to] = from_ordered(key);
#ifdef VALUE_WORD
                sorted_values[to] = values[first + sources[at]];
#endif
            }
        }
    }
}
