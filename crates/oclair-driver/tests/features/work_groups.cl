// launch 1 / 1
// launch 70 / 7
// launch 700 / 300
// launch 12 6 4 / 4 3 2
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void k(global int *failed) {
    int i = get_local_linear_id(), n = get_local_size(0) * get_local_size(1) * get_local_size(2);
    int group = get_group_id(0);
    CHECK(work_group_reduce_add(i + group) == n * (n - 1) / 2 + n * group);
    CHECK(work_group_reduce_min(-i) == 1 - n);
    CHECK(work_group_reduce_max((uint)-i) == (n > 1 ? UINT_MAX : 0));
    CHECK(work_group_reduce_add((long)1 << 40) == (long)n << 40);
    CHECK(work_group_reduce_max((double)i + 0.5) == n - 0.5);
    CHECK(work_group_reduce_add((half)1) == (half)n);
    CHECK(work_group_scan_inclusive_add((float)i) == i * (i + 1) / 2);
    CHECK(work_group_scan_exclusive_add(i) == i * (i - 1) / 2);
    CHECK(work_group_scan_inclusive_max(i % 5) == min(i, 4));
    CHECK(work_group_scan_exclusive_min(-i) == (i ? 1 - i : INT_MAX));
    CHECK(work_group_scan_exclusive_max((long)i) == (i ? i - 1 : LONG_MIN));
    CHECK(work_group_scan_exclusive_min((ulong)3) == (i ? 3 : ULONG_MAX));
    CHECK(work_group_scan_exclusive_max(2.0f) == (i ? 2 : -INFINITY));
    CHECK(work_group_all(i - n) && !work_group_all(i) && !work_group_any(0));
    CHECK(work_group_any(-(i == n - 1)));
    CHECK(work_group_broadcast(i, get_local_size(0) - 1, get_local_size(1) - 1, get_local_size(2) - 1) == n - 1);
    for (int from = 0; from < get_local_size(0); from += 3)
        CHECK(work_group_broadcast(i * 2.0f, from) == from * 2);
}
