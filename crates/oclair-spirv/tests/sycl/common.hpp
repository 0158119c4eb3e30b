// Each program prints what it computes, and `scripts/sycl` compares that with Intel's CPU driver.
#pragma once

#include <sycl/sycl.hpp>

#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

// Small numbers without a pattern. Sums of them are exact in floating point too.
template <class T> std::vector<T> numbers(size_t count, unsigned seed = 1) {
    std::vector<T> all(count);
    for (auto &number : all) {
        seed = seed * 1664525 + 1013904223;
        number = T(seed >> 25);
    }
    return all;
}

// Prints a checksum that depends on the order. Floats count to two decimals.
template <class T> void show(const char *name, const T *values, size_t count) {
    unsigned long long sum = 0;
    for (size_t i = 0; i < count; i++) {
        if constexpr (std::is_integral_v<T>)
            sum = sum * 31 + values[i];
        else
            sum = sum * 31 + std::llround(double(values[i]) * 100);
    }
    std::printf("%s: %llx\n", name, sum);
}

template <class T> void show(const char *name, const std::vector<T> &values) {
    show(name, values.data(), values.size());
}

template <class T> T *shared(sycl::queue &queue, const std::vector<T> &values) {
    T *copy = sycl::malloc_shared<T>(values.size(), queue);
    std::copy(values.begin(), values.end(), copy);
    return copy;
}
