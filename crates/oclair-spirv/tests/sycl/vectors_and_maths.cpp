#include "common.hpp"
#include <complex>
using namespace sycl;

int main() {
    queue q;
    constexpr int n = 16;
    float *in = shared(q, numbers<float>(4 * n));
    float4 *vectors = malloc_shared<float4>(n, q);
    float3 *triples = malloc_shared<float3>(n, q);
    q.parallel_for(n, [=](id<1> i) {
        float4 v;
        v.load(i, address_space_cast<access::address_space::global_space, access::decorated::no>(in));
        v.swizzle<elem::x, elem::w>() = float2(v.w(), v.x());
        float3 normal = cross(float3(v.x(), v.y(), v.z()), float3(1, 2, 3));
        triples[i] = normal;
        int4 rounded = (v / 4).convert<int, rounding_mode::rtp>();
        vectors[i] = select(v, rounded.convert<float>(), v > 64.0f) + dot(normal, float3(0.5f));
    }).wait();
    // Work-items share each vector, and each has a component of its own.
    q.parallel_for(range(n, 4), [=](id<2> at) { vectors[at[0]][at[1]] += at[1] < 3 ? triples[at[0]][at[1]] : 1; }).wait();
    show("vectors", reinterpret_cast<float *>(vectors), 4 * n);

    double *reals = malloc_shared<double>(8 * n, q);
    q.parallel_for(n, [=](id<1> i) {
        double x = in[i] / 32 + 0.1, *next = reals + 8 * i, whole;
        int exponent;
        *next++ = sycl::sin(x) + sycl::exp(x) + sycl::pow(x, 1.5) + sycl::atan2(x, 2.0);
        *next++ = std::sqrt(x) + std::log(x) + std::erf(x) + std::fmod(x, 0.3);
        *next++ = sycl::frexp(x, private_ptr<int>(&exponent)) + exponent;
        *next++ = sycl::modf(x, private_ptr<double>(&whole)) - whole;
        *next++ = std::abs(std::complex<double>(x, 1) * std::complex<double>(2, -x) / std::complex<double>(3, 1));
        *next++ = half(in[i]) * half(0.5f) + sycl::fmax(half(in[i + 1]), half(9));
        *next++ = sycl::clamp(x, 1.0, 2.0) + sycl::mix(x, 3.0, 0.25) + sycl::isfinite(x);
        *next++ = (marray<double, 5>(x) * marray<double, 5>(1, 2, 3, 4, 5))[i % 5];
    }).wait();
    show("maths", reals, 8 * n);

    unsigned *words = malloc_shared<unsigned>(4 * n, q);
    q.parallel_for(n, [=](id<1> i) {
        unsigned x = bit_cast<unsigned>(in[i]) * 2654435761u, *next = words + 4 * i;
        *next++ = popcount(x) + clz(x >> 7) + ctz(x | 1 << 30) + rotate(x, 13u);
        *next++ = mul_hi(x, 12345u) + sycl::abs(int(x) / 2) + hadd(x, ~0u);
        uchar4 bytes = vec<unsigned, 1>(x).as<uchar4>();
        *next++ = add_sat(bytes, uchar4(100)).as<vec<unsigned, 1>>()[0];
        *next++ = __builtin_bswap32(x) ^ (x << 5 | x >> 27) ^ upsample(short(x), (unsigned short)i);
    }).wait();
    show("integers", words, 4 * n);
}
