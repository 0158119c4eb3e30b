#include <oneapi/dpl/algorithm>
#include <oneapi/dpl/execution>
#include <oneapi/dpl/numeric>

#include "common.hpp"

int main() {
    sycl::queue q;
    auto policy = oneapi::dpl::execution::make_device_policy(q);
    // Small and large inputs take different kernels.
    for (int n : {300, 20000}) {
        int *values = shared(q, numbers<int>(n)), *sums = sycl::malloc_shared<int>(n, q);
        oneapi::dpl::inclusive_scan(policy, values, values + n, sums);
        show("scan", sums, n);
        oneapi::dpl::sort(policy, values, values + n);
        show("radix sort", values, n);
        oneapi::dpl::sort(policy, sums, sums + n, [](int a, int b) { return (a ^ 0x555) < (b ^ 0x555); });
        show("merge sort", sums, n);
    }
}
