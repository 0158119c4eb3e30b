// Each `expect` names a finding that must be at its line, and there must be no other. `-O0` marks one that an
// optimiser removes.
#include <cassert>

#include "common.hpp"
using namespace sycl;

static int neighbour(const int *values, int i) {
    return values[i + 1]; // expect: out-of-bounds
}

int main() {
    queue q{property::queue::in_order()};
    constexpr int n = 64;
    int *in = shared(q, numbers<int>(n)), *out = malloc_shared<int>(n, q);
    q.parallel_for(n, [=](id<1> i) { out[i] = neighbour(in, i); });

    buffer<int> small(n - 1);
    q.submit([&](handler &h) {
        accessor values(small, h, write_only, no_init);
        h.parallel_for(n, [=](id<1> i) {
            values[i] = 1; // expect: out-of-bounds
        });
    });

    q.parallel_for(n, [=](id<1> i) {
        atomic_ref<int, memory_order::relaxed, memory_scope::device> counter(out[i + 1]);
        counter += 1; // expect: out-of-bounds
    });

    q.submit([&](handler &h) {
        local_accessor<int> tile(16, h);
        h.parallel_for(nd_range<1>(n, 16), [=](nd_item<1> it) {
            tile[it.get_local_id(0) + 1] = 1; // expect: out-of-bounds
        });
    });

    q.parallel_for(n, [=](id<1> i) {
        int digits[4] = {1, 2, 3, 4};
        digits[in[i] % 4] = i;
        out[i] = digits[in[i] % 5]; // expect: out-of-bounds
    });

    q.parallel_for(n, [=](id<1> i) {
        out[in[i] % 8] += i; // expect: data-race
    });

    q.submit([&](handler &h) {
        local_accessor<int> tile(16, h);
        h.parallel_for(nd_range<1>(n, 16), [=](nd_item<1> it) {
            tile[it.get_local_id(0)] = in[it.get_global_id(0)];
            out[it.get_global_id(0)] = tile[15 - it.get_local_id(0)]; // expect: data-race
        });
    });

    q.parallel_for(nd_range<1>(n, 16), [=](nd_item<1>) {
        atomic_ref<int, memory_order::relaxed, memory_scope::work_group> counter(out[0]);
        counter++; // expect: data-race
    });

    q.parallel_for(nd_range<1>(n, 16), [=](nd_item<1> it) {
        if (in[it.get_global_id(0)] > 64)
            group_barrier(it.get_group()); // expect: barrier-divergence
    });

    int *fresh = malloc_device<int>(n, q);
    q.parallel_for(n, [=](id<1> i) {
        out[i] = fresh[i] + 1; // expect: uninitialized
    });

    buffer<int> unwritten(n);
    q.submit([&](handler &h) {
        accessor indices(unwritten, h);
        h.parallel_for(n, [=](id<1> i) {
            out[i] = in[indices[i] & 63]; // expect: uninitialized
        });
    });

    q.submit([&](handler &h) {
        local_accessor<int> tile(17, h);
        h.parallel_for(nd_range<1>(n, 16), [=](nd_item<1> it) {
            tile[it.get_local_id(0)] = 1;
            group_barrier(it.get_group());
            out[it.get_global_id(0)] = tile[it.get_local_id(0) + 1] * 3; // expect: uninitialized
        });
    });

    q.parallel_for(n, [=](id<1> i) {
        int sign;
        if (in[i] > 64)
            sign = 1;
        out[i] = sign; // expect -O0: uninitialized
    });

    q.parallel_for(n, [=](id<1> i) {
        out[i] = 1000 / (in[i] % 4); // expect: division-by-zero
    });

    q.parallel_for(n, [=](id<1> i) {
        assert(in[i] < 10); // expect: assertion
        out[i] = 1;
    });

    float4 *sums = malloc_shared<float4>(n, q);
    q.parallel_for(n, [=](id<1> i) {
        float4 sum;
        sum += float4(in[i]);
        sums[i] = sum; // expect -O0: uninitialized
    });

    half *halves = malloc_device<half>(2 * n, q);
    q.parallel_for(n, [=](id<1> i) {
        halves[i] = halves[n + i] * half(2); // expect: uninitialized
    });

    struct Point { int x, y; };
    Point *points = malloc_shared<Point>(n, q);
    q.submit([&](handler &h) {
        local_accessor<int> tile(17, h);
        h.parallel_for(nd_range<1>(n, 16), [=](nd_item<1> it) {
            tile[it.get_local_id(0)] = 1;
            group_barrier(it.get_group());
            points[it.get_global_id(0)].y = tile[it.get_local_id(0) + 1]; // expect: uninitialized
        });
    });

    q.parallel_for(nd_range<1>(16, 16), [=](nd_item<1> it) {
        int i = it.get_global_id(0);
        atomic_ref<int, memory_order::seq_cst, memory_scope::device>(in[0])++;
        out[i] = i;
        it.barrier(access::fence_space::local_space);
        out[16 + i] = out[i ^ 1]; // expect: data-race
    });

    q.wait();
    free(fresh, q);
    q.parallel_for(n, [=](id<1> i) {
        fresh[i] = 0; // expect: dangling-pointer
    }).wait();
}
