// Small structs, which LLVM handles as integers of odd widths, and whose members may have no value.
#include <cstring>
#include <optional>

#include "common.hpp"
using namespace sycl;

struct Fields {
    unsigned low : 12;
    int high : 12;
    char tag;
};

struct Flags {
    unsigned first : 3, unset : 22, last : 7;
};

struct Hit {
    float distance;
    int id;
    bool is_hit;
};

int main() {
    queue q{property::queue::in_order()};
    constexpr int n = 64;
    int *in = shared(q, numbers<int>(n + 4)), *out = malloc_shared<int>(n, q);
    auto show = [&] {
        q.wait();
        long sum = 0;
        for (int i = 0; i < n; i++) sum += long(out[i]) * (i + 1);
        printf("%ld\n", sum);
    };

    Fields *fields = malloc_device<Fields>(n, q);
    q.parallel_for(2 * n, [=](id<1> i) {
        Fields &own = fields[i / 2];
        if (i % 2) own.tag = i;
        else own.low = in[i / 2] * 99, own.high = 50 - in[i / 2];
    });
    q.parallel_for(n, [=](id<1> i) { out[i] = fields[i].low + fields[i].high / 3 + fields[i].tag; });
    show();

    Flags *flags = malloc_device<Flags>(n, q);
    q.parallel_for(n, [=](id<1> i) { flags[i].first = i, flags[i].last = in[i]; });
    q.parallel_for(n, [=](id<1> i) { out[i] = flags[i].first + flags[i].last; });
    show();

    q.parallel_for(n, [=](id<1> i) {
        unsigned long word = 0;
        memcpy(&word, (char *)in + 3 * i, i % 2 ? 3 : 0);
        memcpy(&word, (char *)in + 2 * i, 6);
        out[i] = word % 1009;
    });
    show();

    auto *maybe = malloc_device<std::optional<float>>(2 * n, q);
    q.parallel_for(n, [=](id<1> i) { maybe[i] = in[i] % 2 ? std::optional<float>(i) : std::nullopt; });
    q.parallel_for(n, [=](id<1> i) { maybe[n + i] = maybe[i].has_value() ? maybe[i] : maybe[(i + 1) % n]; });
    q.parallel_for(n, [=](id<1> i) { out[i] = maybe[n + i].value_or(-1); });
    show();

    Hit *hits = malloc_device<Hit>(n, q);
    q.parallel_for(n, [=](id<1> i) {
        Hit all[4];
        for (int k = 0; k < 4; k++)
            if ((all[k].is_hit = in[i + k] > 40)) all[k].distance = k, all[k].id = i;
        Hit chosen = all[in[i] & 3];
        if (chosen.is_hit) chosen.distance *= 2, chosen.id += 1;
        hits[i] = chosen;
    });
    q.parallel_for(n, [=](id<1> i) { out[i] = hits[i].is_hit ? hits[i].distance + hits[i].id : 0; });
    show();
}
