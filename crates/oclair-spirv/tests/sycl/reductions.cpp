#include "common.hpp"
using namespace sycl;

struct Interval {
    int low, high;
};

int main() {
    queue q;
    constexpr int n = 3000;
    int *in = shared(q, numbers<int>(n)), *sum = shared(q, std::vector<int>{5});
    q.parallel_for(range(n), reduction(sum, plus<>()), [=](id<1> i, auto &total) { total += in[i]; }).wait();
    std::printf("sum: %d\n", *sum);

    double largest = 0;
    unsigned bits = 0;
    {
        buffer<double> first(&largest, 1);
        buffer<unsigned> second(&bits, 1);
        q.submit([&](handler &h) {
            auto by_maximum = reduction(first, h, maximum<>());
            auto by_xor = reduction(second, h, bit_xor<>(), property::reduction::initialize_to_identity());
            h.parallel_for(nd_range<1>(1024, 64), by_maximum, by_xor, [=](nd_item<1> it, auto &high, auto &mixed) {
                high.combine(in[it.get_global_id(0)] * 0.5);
                mixed ^= in[it.get_global_id(0)] << it.get_local_id(0) % 8;
            });
        });
    }
    std::printf("two at once: %g %x\n", largest, bits);

    Interval *hull = shared(q, std::vector<Interval>{{50, 50}});
    auto join = [](Interval a, Interval b) { return Interval{min(a.low, b.low), max(a.high, b.high)}; };
    q.parallel_for(range(40), reduction(hull, Interval{1000, -1000}, join), [=](id<1> i, auto &all) {
        all.combine({in[i], in[i]});
    }).wait();
    std::printf("own operator: %d %d\n", hull->low, hull->high);

    int *bins = shared(q, std::vector<int>(4));
    q.parallel_for(nd_range<1>(512, 32), reduction(span<int, 4>(bins, 4), plus<>()), [=](nd_item<1> it, auto &counts) {
        counts[in[it.get_global_id(0)] % 4] += 1;
    }).wait();
    show("span", bins, 4);
}
