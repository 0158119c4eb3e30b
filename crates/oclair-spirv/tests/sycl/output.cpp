#include "common.hpp"
#include <cassert>
using namespace sycl;

int main() {
    queue q;
    int *in = shared(q, numbers<int>(8));
    q.submit([&](handler &h) {
        stream out(1024, 256, h);
        h.single_task([=] {
            out << "stream " << in[0] << ' ' << hex << in[1] << dec << ' ' << -long(in[2]) << ' ' << in[3] * 0.25f << ' '
                << int2(in[4], in[5]) << ' ' << id(3, 4) << endl;
        });
    }).wait();
    std::fflush(stdout);
    q.single_task([=] {
        assert(in[0] >= 0 && "the numbers have no sign");
        ext::oneapi::experimental::printf("printf %d %5.2f %s %c %lx\n", in[0], in[1] / 8.0, "text", 'x', 1L << 40);
    }).wait();
}
