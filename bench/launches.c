// Times the host's side of a small launch on the first device, in microseconds. Run it alone and under `oclair run --on`.
// It names the device, since the two runs may not get the same.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LAUNCHES = 200, SAMPLES = 21 };
enum mode { QUEUED, FINISH, EVENT, NEW_ARGUMENTS, NEW_KERNEL };
static const char *NAMES[] = {"queued", "finish", "event", "new arguments", "new kernel"};
static const char *SOURCE = "kernel void add(global float *a, global float *b, global float *c, int n) {"
                            "    int i = get_global_id(0);"
                            "    if (i < n) c[i] = a[i] + b[i];"
                            "}";
static cl_command_queue queue;
static cl_program program;
static cl_mem buffers[4];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec * 1e-3;
}

static int compare(const void *a, const void *b) { return *(const double *)a < *(const double *)b ? -1 : 1; }

static void set_arguments(cl_kernel kernel, int round) {
    for (int i = 0; i < 3; i++) clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[(round + i) % 4]);
    clSetKernelArg(kernel, 3, sizeof(int), &(int){1000 + round % 8});
}

static double median(cl_kernel kept, enum mode mode) {
    double times[SAMPLES];
    size_t items = 1024, local = 64;
    for (int sample = 0; sample < SAMPLES; sample++) {
        double start = now();
        for (int round = 0; round < LAUNCHES; round++) {
            cl_kernel kernel = mode == NEW_KERNEL ? clCreateKernel(program, "add", NULL) : kept;
            if (mode >= NEW_ARGUMENTS) set_arguments(kernel, round);
            cl_event event;
            cl_int status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &local, 0, NULL, mode == EVENT ? &event : NULL);
            if (status != CL_SUCCESS) fprintf(stderr, "a launch returned %d\n", status), exit(1);
            if (mode == FINISH) clFinish(queue);
            if (mode == EVENT) clWaitForEvents(1, &event), clReleaseEvent(event);
            if (mode == NEW_KERNEL) clReleaseKernel(kernel);
        }
        clFinish(queue);
        times[sample] = (now() - start) / LAUNCHES;
    }
    qsort(times, SAMPLES, sizeof *times, compare);
    return times[SAMPLES / 2];
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return fputs("there is no device\n", stderr), 1;
    char name[256] = "";
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    printf("On %s\n", name);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    for (int i = 0; i < 4; i++) buffers[i] = clCreateBuffer(context, 0, 4096, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    set_arguments(kernel, 0);
    median(kernel, QUEUED);
    for (enum mode mode = QUEUED; mode <= NEW_KERNEL; mode++) printf("%-14s %6.2f\n", NAMES[mode], median(kernel, mode));
}
