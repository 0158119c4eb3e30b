// The built-in functions of extensions. The launch has one full sub-group.

kernel void test(global uint *results, global const uint *in, read_write image2d_t image) {
    uint i = get_local_id(0);
    global uint *out = results + 128 + i * 16;

    out[0] = sub_group_shuffle(i, 3) + sub_group_shuffle_xor((uchar)i, 1) + sub_group_rotate(i, 2);
    out[1] = sub_group_clustered_rotate(i, 1, 4) + sub_group_clustered_reduce_max(i, 8) + sub_group_broadcast((uint2)i, 5).y;
    uint below = sub_group_shuffle_up(i, 1), above = sub_group_shuffle_down(i, 1);
    out[2] = i ? below : above;
    out[3] = work_group_reduce_xor(i * i) + work_group_scan_inclusive_logical_or(i == 9) + sub_group_reduce_add((short)i);
    if (i % 3) {
        uint4 ballot = sub_group_ballot(i > 7);
        out[4] = ballot.x + get_sub_group_lt_mask().x + sub_group_ballot_bit_count(ballot) + sub_group_ballot_find_msb(ballot);
        out[5] = sub_group_ballot_exclusive_scan(ballot) + sub_group_inverse_ballot(ballot) + sub_group_ballot_bit_extract(ballot, 8);
        out[6] = sub_group_elect() + sub_group_non_uniform_any(i == 3) + sub_group_non_uniform_all_equal(i) + sub_group_broadcast_first(i);
        out[7] = sub_group_non_uniform_scan_exclusive_add(i) + sub_group_non_uniform_reduce_logical_and(i);
    }

    out[8] = intel_sub_group_shuffle_down(i, 2 * i, 7) + intel_sub_group_shuffle_up(i, 2 * i, 7) + intel_sub_group_shuffle((uint2)i, 9).y;
    out[9] = intel_sub_group_block_read_us2((global const ushort *)in).y + intel_sub_group_block_read(image, (int2)(0, 1));
    intel_sub_group_block_write2(results + 32, (uint2)(i, -i));
    intel_sub_group_block_write(image, (int2)0, i);

    out[10] = bit_reverse(i) + bitfield_insert(i, 5u, 8, 3) + bitfield_extract_signed(i, 1, 3) + bitfield_extract_unsigned((int)i, 1, 3);
    out[11] = amd_bytealign(i, ~i, i) + amd_bfe(i, 1u, 2u) + amd_pack((float4)i) + (uint)amd_unpack1(i << 8) + amd_median3(i, 4u, 9u);

    global atomic_float *sum = (global atomic_float *)results;
    atomic_fetch_add(sum, (float)i);
    atomic_fetch_max_explicit(sum + 1, (float)i, memory_order_relaxed);
    asm volatile("membar.gl;" ::: "memory");
}
