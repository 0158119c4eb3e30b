// Times CUB's radix sort of 2^N random u32 keys.  nvcc -O2 -arch=native cub.cu -o cub && ./cub N
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_radix_sort.cuh>
#include <random>
#include <vector>

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(1);
}

int main(int count, char **arguments) {
    int length = 1 << (count > 1 ? std::atoi(arguments[1]) : 28);
    std::vector<unsigned> keys(length);
    std::generate(keys.begin(), keys.end(), std::mt19937());
    size_t bytes = keys.size() * sizeof(unsigned), scratch_bytes = 0;
    unsigned *input, *output;
    void *scratch;
    check(cudaMalloc(&input, bytes));
    check(cudaMalloc(&output, bytes));
    check(cudaMemcpy(input, keys.data(), bytes, cudaMemcpyHostToDevice));
    check(cub::DeviceRadixSort::SortKeys(nullptr, scratch_bytes, input, output, length));
    check(cudaMalloc(&scratch, scratch_bytes));
    std::vector<double> times(11);
    for (double &time : times) {
        auto start = std::chrono::steady_clock::now();
        check(cub::DeviceRadixSort::SortKeys(scratch, scratch_bytes, input, output, length));
        check(cudaDeviceSynchronize());
        time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    }
    std::sort(times.begin(), times.end());
    std::printf("CUB sort %.3f ms\n", times[times.size() / 2]);
}
