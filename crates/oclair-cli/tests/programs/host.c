// Builds the files in its arguments as one program after a define, launches the kernel `fill` if there is one,
// and then makes some mistakes.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char source[1 << 16] = "#define ADDED_BY_HOST\n\n";

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        fread(source + strlen(source), 1, 1 << 14, file);
        fclose(file);
    }
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 16, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &(const char *){source}, NULL, NULL);
    if (clBuildProgram(program, 0, NULL, "", NULL, NULL) != CL_SUCCESS) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof source, source, NULL);
        return printf("%s", source) < 0;
    }
    cl_kernel kernel = clCreateKernel(program, "fill", NULL);
    if (kernel) {
        size_t size = getenv("SIZE") ? atoi(getenv("SIZE")) : 1;
        clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
        for (int i = 0; i < 3; i++) clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL);
        clFinish(queue);
        clReleaseKernel(kernel);
    }
    if (getenv("MISTAKES")) {
        clReleaseMemObject(buffer);
        for (int i = 0; i < 2; i++) clReleaseMemObject(buffer); // twice
        clReleaseMemObject(buffer); // again
        clCreateUserEvent(context, NULL); // leaked
    } else {
        clReleaseMemObject(buffer);
    }
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
