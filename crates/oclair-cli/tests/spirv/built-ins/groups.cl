// The functions of work-groups and sub-groups, and atomics.
#pragma OPENCL EXTENSION cl_khr_subgroups : enable

__attribute__((intel_reqd_sub_group_size(8)))
kernel void groups(global int *out, global atomic_int *cells, global uint *block)
{
    int x = get_global_id(0) * 37 % 23 - 9;
    uint lane = get_sub_group_local_id();
    out += get_global_linear_id() * 20;
    *out++ = get_sub_group_id() + 4 * get_num_sub_groups() + 16 * get_sub_group_size() + get_work_dim() + get_enqueued_local_size(0);
    *out++ = work_group_reduce_min(x) + 64 * work_group_scan_exclusive_max((uint)x) + work_group_broadcast(x, 3);
    *out++ = work_group_any(x > 12) + 2 * work_group_all(x > -9) + 4 * sub_group_any(x == 5);
    *out++ = sub_group_scan_inclusive_add(x * 1.0f) + sub_group_broadcast(x, 2);
    *out++ = sub_group_shuffle(x, 7 - lane) + 64 * sub_group_shuffle_xor(x, 2);
    int up = sub_group_shuffle_up(x, 1), down = sub_group_shuffle_down(x, 2);
    *out++ = (lane > 0 ? up : 0) + 64 * (lane < 6 ? down : 0);
    *out++ = sub_group_clustered_reduce_max(x, 4) + get_sub_group_lt_mask().x;
    *out++ = intel_sub_group_shuffle_down(x, -x, 3) + 64 * intel_sub_group_shuffle_up(x, -x, 3) + intel_sub_group_shuffle(x, 1);
    *out++ = intel_sub_group_block_read2(block).y;
    if (x > 0) {
        uint4 ballot = sub_group_ballot(x & 1);
        *out++ = ballot.x + 256 * sub_group_elect() + 512 * sub_group_non_uniform_all_equal(x / 20);
        *out++ = sub_group_ballot_exclusive_scan(ballot) + 16 * sub_group_ballot_bit_count(ballot) + 256 * sub_group_inverse_ballot(ballot);
        *out++ = sub_group_non_uniform_scan_inclusive_mul(x % 3 + 1) + sub_group_broadcast_first(x);
        *out++ = sub_group_non_uniform_reduce_xor(x) + 64 * sub_group_non_uniform_reduce_logical_and(x - 5);
    }
    atomic_fetch_min_explicit(cells, x, memory_order_acq_rel, memory_scope_device);
    atomic_fetch_max((global atomic_uint *)cells + 1, (uint)x);
    atomic_fetch_sub_explicit(cells + 2, x, memory_order_relaxed);
    int seen = atomic_load(cells + 3);
    while (!atomic_compare_exchange_weak(cells + 3, &seen, seen + 2)) {}
}
