#include "common.hpp"
#include <array>
using namespace sycl;

struct Filter {
    std::array<float, 3> weights;
    char shift;
    double bias;
};

constexpr specialization_id<int> repeats(2);
constexpr specialization_id<bool> negates(false);
constexpr specialization_id<long> offset(1L << 40);
constexpr specialization_id<Filter> filter(Filter{{1, 2, 1}, 1, 0.5});

class Smooth;

int main() {
    queue q;
    constexpr int n = 64;
    float *in = shared(q, numbers<float>(n + 2));
    double *out = malloc_shared<double>(n, q);
    auto smooth = [&](const char *name, auto prepare) {
        q.submit([&](handler &h) {
            prepare(h);
            h.parallel_for<Smooth>(n, [=](item<1> i, kernel_handler constants) {
                Filter own = constants.get_specialization_constant<filter>();
                double sum = own.bias + (constants.get_specialization_constant<offset>() >> 38);
                for (int round = 0; round < constants.get_specialization_constant<repeats>(); round++)
                    for (int k = 0; k < 3; k++)
                        sum += own.weights[k] * in[i + k] * (1 << own.shift);
                out[i] = constants.get_specialization_constant<negates>() ? -sum : sum;
            });
        }).wait();
        show(name, out, n);
    };
    using Prepare = std::function<void(handler &)>;
    smooth("defaults", Prepare([](handler &) {}));
    smooth("scalars", Prepare([](handler &h) {
        h.set_specialization_constant<repeats>(5);
        h.set_specialization_constant<negates>(true);
        h.set_specialization_constant<offset>(-(1L << 45));
    }));

    auto bundle = get_kernel_bundle<Smooth, bundle_state::input>(q.get_context());
    bundle.set_specialization_constant<filter>(Filter{{-1, 0, 3}, 2, 100});
    auto linked = link(compile(bundle));
    smooth("a struct, compiled and linked", Prepare([&](handler &h) { h.use_kernel_bundle(linked); }));
}
