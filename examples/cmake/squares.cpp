// Squares as many numbers as the argument says. The kernel forgets that the launch is rounded up to whole groups.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>
#include <vector>

static const char *source = R"(
kernel void square(global int *x) {
    int i = get_global_id(0);
    x[i] = i * i;
}
)";

int main(int count, char **arguments) {
    std::vector<int> squares(count > 1 ? std::stoul(arguments[1]) : 64);
    size_t bytes = squares.size() * sizeof(int), local = 64, global = (squares.size() + local - 1) / local * local;

    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, nullptr) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr)) return 2;
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
    if (clBuildProgram(program, 0, nullptr, "", nullptr, nullptr)) return 2;
    cl_kernel kernel = clCreateKernel(program, "square", nullptr);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, bytes, nullptr, nullptr);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, squares.data(), 0, nullptr, nullptr);

    int last = static_cast<int>(squares.size()) - 1;
    return squares.back() == last * last ? 0 : 1;
}
