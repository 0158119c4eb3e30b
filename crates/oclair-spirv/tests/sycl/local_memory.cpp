#include "common.hpp"
using namespace sycl;

int main() {
    queue q;
    constexpr int n = 32, side = 8;
    float *a = shared(q, numbers<float>(n * n)), *b = shared(q, numbers<float>(n * n, 2));
    float *c = malloc_shared<float>(n * n, q);
    q.submit([&](handler &h) {
        local_accessor<float, 2> left({side, side}, h), right({side, side}, h);
        h.parallel_for(nd_range<2>({n, n}, {side, side}), [=](nd_item<2> it) {
            int row = it.get_global_id(0), column = it.get_global_id(1);
            int y = it.get_local_id(0), x = it.get_local_id(1);
            float sum = 0;
            for (int tile = 0; tile < n; tile += side) {
                left[y][x] = a[row * n + tile + x];
                right[y][x] = b[(tile + y) * n + column];
                group_barrier(it.get_group());
                for (int k = 0; k < side; k++)
                    sum += left[y][k] * right[k][x];
                it.barrier(access::fence_space::local_space);
            }
            c[row * n + column] = sum;
        });
    }).wait();
    show("product", c, n * n);

    q.parallel_for(nd_range<1>(n * n, 64), [=](nd_item<1> it) {
        auto &values = *ext::oneapi::group_local_memory_for_overwrite<float[64]>(it.get_group());
        auto &first = *ext::oneapi::group_local_memory<float>(it.get_group(), 3.0f);
        int own = it.get_local_id(0);
        values[own] = a[it.get_global_id(0)];
        if (own == 0)
            first += values[0];
        group_barrier(it.get_group());
        c[it.get_global_id(0)] = values[63 - own] + first;
    }).wait();
    show("reversed", c, n * n);

    q.submit([&](handler &h) {
        h.parallel_for_work_group(range(n), range(n), [=](group<1> row) {
            float values[n];
            float total = 0;
            row.parallel_for_work_item([&](h_item<1> it) { values[it.get_local_id(0)] = b[it.get_global_id(0)]; });
            for (float value : values)
                total += value;
            row.parallel_for_work_item([&](h_item<1> it) { c[it.get_global_id(0)] = total - values[it.get_local_id(0)]; });
        });
    }).wait();
    show("hierarchical", c, n * n);

    buffer<float> source(a, n * n);
    q.submit([&](handler &h) {
        accessor in(source, h);
        local_accessor<float> staged(n, h);
        h.parallel_for(nd_range<1>(n * n, n), [=](nd_item<1> it) {
            auto from = in.get_multi_ptr<access::decorated::yes>() + it.get_group(0) * n;
            it.wait_for(it.async_work_group_copy(staged.get_multi_ptr<access::decorated::yes>(), from, n));
            c[it.get_global_id(0)] = staged[(it.get_local_id(0) + 1) % n];
        });
    }).wait();
    show("copied", c, n * n);
}
