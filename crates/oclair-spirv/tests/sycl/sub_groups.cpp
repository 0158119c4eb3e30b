#include "common.hpp"
using namespace sycl;

struct Pair {
    int key;
    float weight;
};

int main() {
    queue q;
    constexpr int n = 128, results = 14;
    int *in = shared(q, numbers<int>(n));
    long *out = malloc_shared<long>(n * results, q);
    q.parallel_for(nd_range<1>(n, 32), [=](nd_item<1> it) [[sycl::reqd_sub_group_size(8)]] {
        sub_group lanes = it.get_sub_group();
        int x = in[it.get_global_id(0)], lane = lanes.get_local_linear_id();
        long *next = out + it.get_global_id(0) * results;
        *next++ = lane + 100 * lanes.get_group_linear_id() + 10000 * lanes.get_local_linear_range();
        *next++ = select_from_group(lanes, x, (lane * 3) % 8);
        *next++ = permute_group_by_xor(lanes, double(x), 5);
        // The lanes at the ends get nothing, and do not use it.
        int left = shift_group_left(lanes, x, 2), right = shift_group_right(lanes, x, 1);
        *next++ = (lane < 6 ? left : 0) + (lane > 0 ? right : 0);
        *next++ = group_broadcast(lanes, long(x) << 33, 3);
        *next++ = any_of_group(lanes, x > 120) + 2 * all_of_group(lanes, x > 10) + 4 * none_of_group(lanes, x == 7);
        *next++ = reduce_over_group(lanes, x - 64, minimum<>());
        *next++ = reduce_over_group(lanes, float(x), plus<>());
        *next++ = reduce_over_group(lanes, unsigned(x), bit_xor<>());
        *next++ = inclusive_scan_over_group(lanes, x, plus<>());
        *next++ = exclusive_scan_over_group(lanes, long(x % 3 + 1), multiplies<>());
        Pair pair = select_from_group(lanes, Pair{x, x * 0.5f}, 7 - lane);
        *next++ = pair.key + long(pair.weight);
        *next++ = select_from_group(lanes, int2(x, -x), 1).y() + select_from_group(lanes, char(x), 2);
        *next++ = ext::oneapi::group_ballot(lanes, x % 2 == 1).count();
    }).wait();
    for (int k = 0; k < results; k++) {
        std::vector<long> column;
        for (int i = 0; i < n; i++)
            column.push_back(out[i * results + k]);
        show("result", column);
    }

    q.submit([&](handler &h) {
        local_accessor<int> slots(32, h);
        h.parallel_for(nd_range<1>(n, 32), [=](nd_item<1> it) [[sycl::reqd_sub_group_size(16)]] {
            slots[it.get_local_id(0)] = in[it.get_global_id(0)];
            group_barrier(it.get_sub_group());
            out[it.get_global_id(0)] = slots[it.get_local_id(0) ^ 15];
        });
    }).wait();
    show("barrier", out, n);
}
