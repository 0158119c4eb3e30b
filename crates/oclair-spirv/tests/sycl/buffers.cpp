#include "common.hpp"
using namespace sycl;

struct Particle {
    char tag;
    double mass;
    short charge;
};

int main() {
    queue q;
    // An odd size makes the runtime round the range up.
    auto a = numbers<float>(1237), b = numbers<float>(1237, 2);
    std::vector<float> sum(a.size());
    auto grid = numbers<int>(6 * 8 * 10);
    std::vector<int> plane(6 * 8), line(256, 1);
    std::vector<Particle> particles(40);
    {
        buffer left(a), right(b), result(sum);
        buffer whole(line);
        q.submit([&](handler &h) {
            accessor x(left, h, read_only), y(right, h, read_only);
            accessor z(result, h, write_only, no_init);
            h.parallel_for(a.size(), [=](id<1> i) { z[i] = 2 * x[i] + y[i]; });
        });

        buffer<int, 3> cube(grid.data(), {6, 8, 10});
        buffer<int, 2> flat(plane.data(), {6, 8});
        q.submit([&](handler &h) {
            accessor inner(cube, h, range(4, 6, 8), id(1, 1, 1));
            h.parallel_for(inner.get_range(), [=](item<3> it) { inner[it] += it.get_linear_id(); });
        });
        q.submit([&](handler &h) {
            accessor in(cube, h, read_only);
            accessor out(flat, h);
            h.parallel_for(range(6, 8), [=](id<2> at) {
                for (int z = 0; z < 10; z++)
                    out[at] += in[at[0]][at[1]][z];
            });
        });

        buffer half(whole, id(128), range(128));
        q.submit([&](handler &h) { h.fill(accessor(whole, h), 7); });
        q.submit([&](handler &h) {
            accessor values(half, h);
            h.single_task([=] {
                int total = 0;
                for (auto &value : values)
                    value = total += value;
            });
        });

        buffer<Particle> made(particles.size());
        buffer copied(particles);
        q.submit([&](handler &h) {
            accessor out(made, h, write_only, no_init);
            h.parallel_for(out.size(), [=](id<1> i) { out[i] = Particle{char('a' + i[0] % 26), i[0] * 0.5, short(-i[0])}; });
        });
        q.submit([&](handler &h) {
            accessor in(made, h, read_only);
            accessor out(copied, h, write_only, no_init);
            h.parallel_for(in.size(), [=](id<1> i) { out[39 - i[0]] = in[i]; });
        });
    }
    show("saxpy", sum);
    show("ranged", grid);
    show("projected", plane);
    show("sub-buffer", line);
    std::printf("%c %g %d\n", particles[3].tag, particles[3].mass, particles[3].charge);
}
