#include "common.hpp"
using namespace sycl;

int main() {
    queue q;
    constexpr int n = 256;
    int *in = shared(q, numbers<int>(n)), *out = malloc_shared<int>(n, q);
    q.parallel_for(nd_range<2>({16, 16}, {4, 8}), [=](nd_item<2> it) {
        auto all = it.get_group();
        int x = in[it.get_global_linear_id()];
        int largest = reduce_over_group(all, x, maximum<>()), before = exclusive_scan_over_group(all, x, 10, plus<>());
        int corner = group_broadcast(all, x, id(3, 7)), flags = any_of_group(all, x == 127) + all_of_group(all, x > 1);
        out[it.get_global_linear_id()] = largest + 3 * before + 5 * corner + 7 * flags + all.leader();
    }).wait();
    show("over a group", out, n);

    q.parallel_for(nd_range<1>(32, 16), [=](nd_item<1> it) {
        int *first = in + it.get_group(0) * 128, *result = out + it.get_group(0) * 128;
        joint_inclusive_scan(it.get_group(), first, first + 100, result, plus<>());
        int total = joint_reduce(it.get_group(), first, first + 128, 1, plus<>());
        bool has_small = joint_any_of(it.get_group(), first, first + 128, [](int x) { return x < 2; });
        if (it.get_group().leader())
            result[127] = total + has_small;
    }).wait();
    show("over a range", out, n);

    q.parallel_for(nd_range<3>({4, 8, 8}, {2, 2, 4}), [=](nd_item<3> it) [[sycl::reqd_work_group_size(2, 2, 4)]] {
        out[it.get_global_linear_id()] = it.get_local_linear_id() + 16 * it.get_group_linear_id() + it.get_group_range(1);
    }).wait();
    show("ids", out, n);
}
