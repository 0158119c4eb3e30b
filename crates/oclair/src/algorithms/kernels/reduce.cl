// Each work-group combines every n-th tile.
KERNEL void reduce_tiles(const global SCALAR *input, ulong count, global Number *partials) {
    local Rows rows;
    Number mine = identity();
    for (ulong first = get_group_id(0) * (ulong)TILE; first < count; first += get_num_groups(0) * (ulong)TILE) {
        uint length = tile_length(first, count);
        Number part = identity();
        if (length == TILE) {
#pragma unroll
            for (uint k = 0; k < ITEMS; k++) part = combine(part, load(input, first + ID + k * GROUP));
        } else {
            for (uint at = ID; at < length; at += GROUP) part = combine(part, load(input, first + at));
        }
        mine = combine(mine, part);
    }
    Number total = group_total(mine, rows);
    if (ID == 0) partials[get_group_id(0)] = total;
}

// Also takes the elements from `first` on, which were too few for a vector.
KERNEL void reduce_rest(const global Number *partials, uint partial_count, const global SCALAR *input, ulong first,
                        ulong count, global SCALAR *result) {
    local Rows rows;
    Number mine = identity();
#pragma unroll 16
    for (uint at = ID; at < partial_count; at += GROUP) mine = combine(mine, partials[at]);
    for (ulong at = first + ID; at < count; at += GROUP) mine = combine(mine, load(input, at));
    Number total = group_total(mine, rows);
    if (ID == 0) store(total, result, 0);
}
