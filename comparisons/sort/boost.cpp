// Times Boost.Compute's sort of 2^N random u32 keys.  c++ -O1 boost.cpp -lOpenCL -o boost && ./boost N
#define CL_TARGET_OPENCL_VERSION 120
#include <algorithm>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/container/vector.hpp>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

int main(int count, char **arguments) {
    std::vector<unsigned> keys(1u << (count > 1 ? std::atoi(arguments[1]) : 28));
    std::generate(keys.begin(), keys.end(), std::mt19937());
    auto &queue = boost::compute::system::default_queue();
    boost::compute::vector<unsigned> input(keys.begin(), keys.end(), queue);
    std::vector<double> times(5);
    for (double &time : times) {
        boost::compute::vector<unsigned> copy(input, queue);
        queue.finish();
        auto start = std::chrono::steady_clock::now();
        boost::compute::sort(copy.begin(), copy.end(), queue);
        queue.finish();
        time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    }
    std::sort(times.begin(), times.end());
    std::printf("Boost.Compute sort %.3f ms on %s\n", times[times.size() / 2], queue.get_device().name().c_str());
}
