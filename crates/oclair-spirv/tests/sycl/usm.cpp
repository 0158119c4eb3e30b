#include "common.hpp"
using namespace sycl;

struct Node {
    Node *next;
    int value;
};

struct Matrix {
    float *cells;
    int columns;
    float &operator()(int row, int column) const { return cells[row * columns + column]; }
};

int main() {
    queue q{property::queue::in_order()};
    const int n = 512;
    auto input = numbers<int>(n);
    int *device = malloc_device<int>(n, q), *host = malloc_host<int>(n, q);
    q.memcpy(device, input.data(), n * sizeof(int));
    q.memset(device, 0, 16 * sizeof(int));
    q.fill(device + 16, 5, 16);
    int *middle = device + n / 2;
    q.parallel_for(n, [=](id<1> i) { host[i] = device[i] + middle[int(i) - n / 2] * 3; }).wait();
    show("device to host", host, n);

    Node *nodes = malloc_shared<Node>(n, q);
    for (int i = 0; i < n; i++)
        nodes[i] = {i % 8 == 7 ? nullptr : &nodes[i + 1], input[i]};
    q.parallel_for(n / 8, [=](id<1> list) {
        int total = 0;
        for (Node *node = &nodes[list * 8]; node; node = node->next)
            total += node->value;
        device[list] = total;
    });
    q.copy(device, input.data(), n).wait();
    show("lists", input);

    Matrix from{shared(q, numbers<float>(16 * 32)), 32}, to{malloc_shared<float>(16 * 32, q), 16};
    q.parallel_for(range(16, 32), [=](id<2> at) { to(at[1], at[0]) = from(at[0], at[1]); }).wait();
    show("transposed", to.cells, 16 * 32);

    queue unordered(q.get_context(), q.get_device());
    int **rows = malloc_shared<int *>(2, q);
    rows[0] = device;
    rows[1] = host;
    event first = unordered.parallel_for(n, [=](id<1> i) { device[i] = i; });
    event second = unordered.parallel_for(n, [=](id<1> i) { host[i] = 2 * i; });
    unordered.parallel_for(range(n), {first, second}, [=](id<1> i) { rows[1][i] += rows[0][i]; }).wait();
    show("events", host, n);
    for (void *pointer : std::initializer_list<void *>{device, host, nodes, from.cells, to.cells, rows})
        free(pointer, q);
}
