// Adds all the values to `total`, modulo 2^32. GROUP, the local size, is a power of two.

// Every work-item queues up for one address.
kernel void contended(const global uint *values, global uint *total) {
    atomic_add(total, values[get_global_id(0)]);
}

// Sums one value from each work-item of the group, by halving, and adds that to `total`.
void add_group(uint mine, local uint *sums, global uint *total) {
    uint me = get_local_id(0);
    sums[me] = mine;
    for (uint half_size = GROUP / 2; half_size > 0; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < half_size) sums[me] += sums[me + half_size];
    }
    if (me == 0) atomic_add(total, sums[0]);
}

kernel void tree(const global uint *values, global uint *total) {
    local uint sums[GROUP];
    add_group(values[get_global_id(0)], sums, total);
}

// Each work-item first sums LOADS vectors by itself, which needs no barrier.
kernel void batched(const global uint *values, global uint *total) {
    local uint sums[GROUP];
    const global uint4 *mine = (const global uint4 *)values + get_group_id(0) * GROUP * LOADS + get_local_id(0);
    uint4 sum = 0;
#pragma unroll
    for (int i = 0; i < LOADS; i++) sum += mine[i * GROUP];
    add_group(sum.x + sum.y + sum.z + sum.w, sums, total);
}
