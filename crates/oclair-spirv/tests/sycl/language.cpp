#include "common.hpp"
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <tuple>
#include <variant>
using namespace sycl;

struct Shape {
    enum class Kind : char { circle, square, line } kind;
    unsigned visible : 1, layer : 5;
    union {
        float radius;
        short sides[2];
    };
};

template <class T, int capacity> class Stack {
    T items[capacity];
    int count = 0;

  public:
    void push(T item) { items[count++] = item; }
    std::optional<T> pop() { return count ? std::optional(items[--count]) : std::nullopt; }
};

struct Scaled {
    int factor;
    int operator()(int x) const { return x * factor; }
};

struct Shifted : Scaled {
    long shift;
    __attribute__((noinline)) std::pair<long, bool> apply(int x) const { return {(*this)(x) + shift, x % 2 == 0}; }
};

constexpr std::array<int, 8> primes{2, 3, 5, 7, 11, 13, 17, 19};
constexpr const char *names[] = {"circle", "square", "line"};
namespace extension = ext::oneapi::experimental;
extension::device_global<int[4], decltype(extension::properties{extension::device_image_scope})> table;

int main() {
    queue q{property::queue::in_order()};
    constexpr int n = 48;
    int *in = shared(q, numbers<int>(n + 8));
    Shape *shapes = malloc_device<Shape>(n, q);
    auto *stacks = malloc_device<Stack<int, 4>>(n, q);
    long *out = malloc_shared<long>(n, q);
    // These structs are stored with members and padding that have no value.
    q.parallel_for(n, [=](id<1> i) {
        Shape shape;
        shape.kind = Shape::Kind(in[i] % 3);
        shape.visible = in[i] > 20;
        shape.layer = i;
        if (shape.kind == Shape::Kind::circle)
            shape.radius = in[i];
        else if (shape.kind == Shape::Kind::square)
            shape.sides[0] = in[i];
        shapes[i] = shape;
        Stack<int, 4> stack;
        for (int k = 0; k < in[i] % 4; k++)
            stack.push(in[i + k]);
        stacks[i] = stack;
    });
    q.parallel_for(n, [=](id<1> i) {
        Shape shape = shapes[i];
        long total = shape.visible ? shape.layer : -names[int(shape.kind)][2];
        switch (shape.kind) {
        case Shape::Kind::circle: total += shape.radius * 3; break;
        case Shape::Kind::square: total += shape.sides[0] * 4; break;
        case Shape::Kind::line: break;
        }
        auto stack = stacks[i];
        while (auto top = stack.pop())
            total = total * 2 + *top;
        out[i] = total;
    }).wait();
    show("records", out, n);

    Shifted function{{3}, 1L << 35};
    q.single_task([=] { std::copy(primes.begin(), primes.begin() + 4, &table[0]); });
    q.parallel_for(n, [=](id<1> i) {
        std::array<int, 8> window{};
        std::memcpy(window.data(), in + i, (1 + i % 8) * sizeof(int));
        auto [least, most] = std::minmax_element(window.begin(), window.end());
        auto [value, is_even] = function.apply(*most - *least);
        using Either = std::variant<int, float>;
        Either either = is_even ? Either(2.5f) : Either(1);
        auto parts = std::make_tuple(char(i), value, primes[i % 8]);
        const float *real = std::get_if<float>(&either);
        out[i] = std::apply([](auto... each) { return (each + ...); }, parts) + (real ? long(*real * 2) : table[i % 4]);
    }).wait();
    show("library", out, n);
}
