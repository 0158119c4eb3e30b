// A scan across a work-group of GROUP work-items, a power of two. Each has ITEMS elements of a tile.

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define TILE (GROUP * ITEMS)
#define ID ((uint)get_local_id(0))

// One work-item scans each row. The extra place holds the row's total, and keeps the rows in different banks.
#define ROW (GROUP < 16 ? GROUP : 16)
#define ROWS (GROUP / ROW)
typedef Number Rows[ROWS][ROW + 1];

// Combines the values of the work-items before this one, and of all of them into `total`.
Number group_scan(Number value, local Number (*rows)[ROW + 1], Number *total) {
    rows[ID / ROW][ID % ROW] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ID < ROWS) {
        Number so_far = identity();
#pragma unroll
        for (uint column = 0; column < ROW; column++) {
            Number next = rows[ID][column];
            rows[ID][column] = so_far;
            so_far = combine(so_far, next);
        }
        rows[ID][ROW] = so_far;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    Number before = identity(), all = identity();
#pragma unroll
    for (uint row = 0; row < ROWS; row++) {
        if (row == ID / ROW) before = all;
        all = combine(all, rows[row][ROW]);
    }
    before = combine(before, rows[ID / ROW][ID % ROW]);
    barrier(CLK_LOCAL_MEM_FENCE);
    *total = all;
    return before;
}

Number group_total(Number value, local Number (*rows)[ROW + 1]) {
    Number total;
    group_scan(value, rows, &total);
    return total;
}

// How many of `count` elements the tile at `first` has.
uint tile_length(ulong first, ulong count) { return (uint)min(count - first, (ulong)TILE); }
