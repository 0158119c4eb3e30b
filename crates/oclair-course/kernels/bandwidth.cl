// Three copies that differ only in the bytes that a work-item moves: 1, 4 and 16.

kernel void copy_bytes(const global uint *from, global uint *to) {
    size_t i = get_global_id(0);
    ((global uchar *)to)[i] = ((const global uchar *)from)[i];
}

kernel void copy_words(const global uint *from, global uint *to) {
    size_t i = get_global_id(0);
    to[i] = from[i];
}

kernel void copy_vectors(const global uint *from, global uint *to) {
    size_t i = get_global_id(0);
    ((global uint4 *)to)[i] = ((const global uint4 *)from)[i];
}

// Counts the vectors that hold `wanted`. When that is rare, this reads everything and writes next to nothing.
kernel void search(const global uint4 *values, uint wanted, global uint *hits) {
    size_t first = get_group_id(0) * get_local_size(0) * LOADS + get_local_id(0);
    uint found = 0;
#pragma unroll
    for (int i = 0; i < LOADS; i++) found += any(values[first + i * get_local_size(0)] == wanted);
    if (found) atomic_add(hits, found);
}
