#include "common.hpp"
using namespace sycl;

template <class T, memory_order order = memory_order::relaxed>
using device_atomic = atomic_ref<T, order, memory_scope::device>;

struct Totals {
    int least = 1000, locked = 0;
    unsigned mask = 0, product = 1;
    long long wide = 0;
    float sum = 0, most = 0;
    double precise = 0;
};

int main() {
    queue q;
    constexpr int n = 1024, groups = 16;
    int *in = shared(q, numbers<int>(n)), *bins = shared(q, std::vector<int>(16));
    q.submit([&](handler &h) {
        local_accessor<int> own(16, h);
        h.parallel_for(nd_range<1>(n, n / groups), [=](nd_item<1> it) {
            int id = it.get_local_id(0);
            if (id < 16)
                own[id] = 0;
            group_barrier(it.get_group());
            atomic_ref<int, memory_order::relaxed, memory_scope::work_group, access::address_space::local_space>(
                own[in[it.get_global_id(0)] % 16])++;
            group_barrier(it.get_group());
            if (id < 16)
                device_atomic<int>(bins[id]) += own[id];
        });
    }).wait();
    show("histogram", bins, 16);

    Totals *totals = shared(q, std::vector<Totals>(1));
    q.parallel_for(n, [=](id<1> i) {
        int x = in[i];
        device_atomic<int>(totals->least).fetch_min(x - 50);
        device_atomic<unsigned>(totals->mask) |= 1u << x % 29;
        device_atomic<long long>(totals->wide) -= (long long)x << 32;
        device_atomic<float>(totals->sum) += x;
        device_atomic<float>(totals->most).fetch_max(x);
        device_atomic<double>(totals->precise) += x * 0.25;
        device_atomic<unsigned, memory_order::acq_rel> product(totals->product);
        unsigned seen = product.load();
        while (!product.compare_exchange_weak(seen, seen * (x | 1))) {}
    }).wait();
    std::printf("%d %x %x %lld %g %g %g\n", totals->least, totals->mask, totals->product, totals->wide, totals->sum,
                totals->most, totals->precise);

    // The group that finishes last adds up what the others have left.
    int *parts = malloc_device<int>(groups, q), *done = shared(q, std::vector<int>(2));
    q.parallel_for(nd_range<1>(n, n / groups), [=](nd_item<1> it) {
        int part = reduce_over_group(it.get_group(), in[it.get_global_id(0)], plus<>());
        if (!it.get_group().leader())
            return;
        parts[it.get_group(0)] = part;
        if (device_atomic<int, memory_order::acq_rel>(done[0])++ == groups - 1)
            for (int k = 0; k < groups; k++)
                done[1] += parts[k];
    }).wait();
    show("last group", done, 2);

    q.parallel_for(nd_range<1>(groups, 1), [=](nd_item<1> it) {
        device_atomic<int> lock(totals->locked);
        while (lock.exchange(1)) {}
        atomic_fence(memory_order::acquire, memory_scope::device);
        done[1] += it.get_group(0);
        lock.store(0, memory_order::release);
    }).wait();
    show("lock", done, 2);
}
