// A client for `oclair run --on`. Its argument names a scenario. What it prints must not depend on oclair.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *SOURCE =
    "kernel void fill(global int *out, int shift) {\n"
    "    out[get_global_id(0) + shift] = get_global_id(0) + 1;\n"
    "}\n"
    "kernel void add(global int *sums, int step) {\n"
    "    sums[get_global_id(0) / step] += get_global_id(0) + 1;\n"
    "}\n";

enum { N = 64 };
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int status;
static int host[N];

#define OK(call) require((call), #call)
static void require(cl_int result, const char *call) {
    if (result != CL_SUCCESS) fprintf(stderr, "%s returned %d\n", call, result), exit(9);
}

static cl_program from_source(const char *source) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    return OK(status), program;
}

static cl_program built(cl_program program, const char *options) {
    return OK(clBuildProgram(program, 0, NULL, options, NULL, NULL)), program;
}

static cl_mem buffer(cl_mem_flags flags, size_t ints) {
    cl_mem made = clCreateBuffer(context, flags, ints * sizeof(int), flags & CL_MEM_COPY_HOST_PTR ? host : NULL, &status);
    return OK(status), made;
}

static cl_kernel kernel(cl_program program, const char *name, cl_mem memory, int number) {
    cl_kernel made = clCreateKernel(program, name, &status);
    OK(status);
    OK(clSetKernelArg(made, 0, sizeof memory, &memory));
    return OK(clSetKernelArg(made, 1, sizeof number, &number)), made;
}

static cl_kernel fill(cl_mem memory, int shift) { return kernel(built(from_source(SOURCE), NULL), "fill", memory, shift); }

static cl_event launch(cl_command_queue on, cl_kernel what, size_t items, cl_event after) {
    cl_event event;
    size_t local = 16;
    OK(clEnqueueNDRangeKernel(on, what, 1, NULL, &items, &local, after != NULL, after ? &after : NULL, &event));
    return event;
}

static void show(cl_mem memory) {
    OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
    printf("%d %d %d\n", host[0], host[N / 2], host[N - 1]);
}

#define SHOW(query, type, ...)                                                      \
    do {                                                                            \
        type answer = 0;                                                            \
        cl_int result = query(__VA_ARGS__, sizeof answer, &answer, NULL);           \
        printf("%s: %d %lld\n", #__VA_ARGS__, result, (long long)answer);           \
    } while (0)
#define SHOW_TEXT(query, ...)                                                       \
    do {                                                                            \
        char answer[1024] = "";                                                     \
        cl_int result = query(__VA_ARGS__, sizeof answer, answer, NULL);            \
        printf("%s: %d %s\n", #__VA_ARGS__, result, answer);                        \
    } while (0)

static cl_kernel made_in_callback;
static void CL_CALLBACK on_built(cl_program program, void *name) {
    __atomic_store_n(&made_in_callback, clCreateKernel(program, name, NULL), __ATOMIC_RELEASE);
}

static void queries(void) {
    cl_program program = from_source(SOURCE);
    OK(clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info -D UNUSED", on_built, "fill"));
    while (!__atomic_load_n(&made_in_callback, __ATOMIC_ACQUIRE)) usleep(1000);
    cl_kernel first = made_in_callback, all[2];
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, N);
    size_t items = N, odd = 7;
    int zero = 0;
    printf("unset: %d\n", clEnqueueNDRangeKernel(queue, first, 1, NULL, &items, NULL, 0, NULL, NULL));
    printf("hidden: %d\n", clSetKernelArg(first, 2, sizeof memory, &memory));
    printf("size: %d\n", clSetKernelArg(first, 1, 1, &zero));
    OK(clSetKernelArg(first, 0, sizeof memory, &memory));
    OK(clSetKernelArg(first, 1, sizeof zero, &zero));
    printf("group: %d\n", clEnqueueNDRangeKernel(queue, first, 1, NULL, &items, &odd, 0, NULL, NULL));
    printf("again: %d\n", clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_event event = launch(queue, first, N, NULL);
    show(memory);
    OK(clFinish(queue));
    OK(clCreateKernelsInProgram(program, 2, all, NULL));
    SHOW(clGetKernelInfo, cl_uint, all[1], CL_KERNEL_NUM_ARGS);
    SHOW(clGetKernelInfo, cl_uint, all[1], CL_KERNEL_REFERENCE_COUNT);
    SHOW_TEXT(clGetKernelArgInfo, first, 0, CL_KERNEL_ARG_TYPE_NAME);
    SHOW_TEXT(clGetKernelArgInfo, first, 2, CL_KERNEL_ARG_NAME);
    SHOW_TEXT(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
    SHOW_TEXT(clGetProgramInfo, program, CL_PROGRAM_SOURCE);
    SHOW_TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS);
    SHOW(clGetProgramInfo, cl_uint, program, CL_PROGRAM_REFERENCE_COUNT);
    SHOW(clGetContextInfo, cl_uint, context, CL_CONTEXT_REFERENCE_COUNT);
    SHOW(clGetCommandQueueInfo, cl_bitfield, queue, CL_QUEUE_PROPERTIES);
    SHOW(clGetEventInfo, cl_uint, event, CL_EVENT_COMMAND_TYPE);
    SHOW(clGetEventProfilingInfo, cl_ulong, event, CL_PROFILING_COMMAND_START);
    printf("wrong: %d\n", clBuildProgram(from_source("kernel void"), 0, NULL, "", NULL, NULL));
}

// Each way to wait must be enough, since `_exit` runs no handler.
static void waits(const char *how) {
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, N);
    cl_kernel faulty = fill(memory, 2);
    // A launch that waited would never get past this.
    cl_event gate = clCreateUserEvent(context, NULL), event = launch(queue, faulty, N, gate);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFlush(queue));
    if (!strcmp(how, "exit")) return;
    // The queue never gets past a second launch.
    if (!strcmp(how, "early")) launch(queue, faulty, N, clCreateUserEvent(context, NULL)), how = "event";
    if (!strcmp(how, "finish")) OK(clFinish(queue));
    if (!strcmp(how, "read")) show(memory);
    if (!strcmp(how, "event")) OK(clWaitForEvents(1, &event));
    for (cl_int state = CL_QUEUED; !strcmp(how, "poll") && state != CL_COMPLETE; usleep(1000))
        OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    fflush(stdout), _exit(0);
}

static void *launch_often(void *program) {
    cl_command_queue own = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_kernel faulty = kernel(program, "fill", buffer(0, N), 1);
    for (int round = 0; round < 50; round++) {
        cl_event event = launch(round % 2 ? own : queue, faulty, N, NULL);
        if (round % 7 == 0) OK(clWaitForEvents(1, &event));
        if (round % 9 == 0) OK(clFinish(queue));
    }
    return OK(clReleaseCommandQueue(own)), NULL;
}

// The launch of each scenario from here on has one fault, but for `threads`, which has 200.
static void threads(void) {
    pthread_t all[4];
    cl_program program = built(from_source(SOURCE), NULL);
    for (int i = 0; i < 4; i++) pthread_create(&all[i], NULL, launch_often, program);
    for (int i = 0; i < 4; i++) pthread_join(all[i], NULL);
}

static void sub_buffer(void) {
    cl_mem whole = buffer(0, 4 * N);
    int pattern = -1;
    OK(clEnqueueFillBuffer(queue, whole, &pattern, sizeof pattern, 0, 4 * sizeof host, 0, NULL, NULL));
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, sizeof host / 2}, NULL);
    launch(queue, fill(part, 1), N / 2, NULL);
    show(whole);
}

static void svm(void) {
    int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof host, 0);
    cl_kernel inside = fill(NULL, -17);
    OK(clSetKernelArgSVMPointer(inside, 0, shared + 16));
    launch(queue, inside, N, NULL);
}

static void usm(cl_platform_id platform) {
    void *(*allocate)(cl_context, cl_device_id, void *, size_t, cl_uint, cl_int *) =
        clGetExtensionFunctionAddressForPlatform(platform, "clDeviceMemAllocINTEL");
    cl_int (*set)(cl_kernel, cl_uint, void *) = clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgMemPointerINTEL");
    cl_kernel inside = fill(NULL, 0);
    OK(set(inside, 0, (int *)allocate(context, device, NULL, sizeof host, 0, NULL) + 1));
    launch(queue, inside, N, NULL);
}

static void cloned(void) {
    cl_kernel model = fill(buffer(0, N), 1), copy = clCloneKernel(model, &status);
    OK(status);
    OK(clSetKernelArg(model, 1, sizeof(int), &(int){0}));
    launch(queue, model, N, NULL);
    OK(clReleaseKernel(model));
    launch(queue, copy, N, NULL);
}

static void linked(void) {
    const char *name = "put.h";
    cl_program header = from_source("void put(global int *at);"), objects[] = {
        from_source("#include \"put.h\"\nkernel void fill(global int *out, int shift) { put(out + shift); }"),
        from_source("void put(global int *at) {\n    at[get_global_id(0)] = VALUE;\n}"),
    };
    for (int i = 0; i < 2; i++) OK(clCompileProgram(objects[i], 0, NULL, "-D VALUE=7", 1, &header, &name, NULL, NULL));
    cl_program program = clLinkProgram(context, 0, NULL, NULL, 2, objects, NULL, NULL, &status);
    OK(status);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, N);
    launch(queue, kernel(program, "fill", memory, 1), N, NULL);
    show(memory);
}

// Keeps a binary in a file, as a cache does.
static void cached(int shift) {
    static unsigned char bytes[1 << 22];
    unsigned char *start = bytes;
    size_t size;
    FILE *file = fopen("kernel.bin", "rb");
    if (file) {
        size = fread(bytes, 1, sizeof bytes, file);
    } else {
        cl_program program = built(from_source(SOURCE), NULL);
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, &start, NULL));
        fwrite(bytes, 1, size, file = fopen("kernel.bin", "wb"));
    }
    fclose(file);
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&start, NULL, &status);
    OK(status);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, N);
    launch(queue, kernel(built(program, NULL), "fill", memory, shift), N, NULL);
    show(memory);
}

// `fill.spv` has the kernel `fill`. With `through_binary`, the program is made again from its binary.
static void spirv(int through_binary) {
    static unsigned char bytes[1 << 22];
    unsigned char *start = bytes;
    char versions[256];
    OK(clGetDeviceInfo(device, CL_DEVICE_IL_VERSION, sizeof versions, versions, NULL));
    require(!strstr(versions, "SPIR-V_1.0"), "looking for SPIR-V");
    size_t size = fread(bytes, 1, sizeof bytes, fopen("fill.spv", "rb"));
    cl_program program = clCreateProgramWithIL(context, bytes, size, &status);
    OK(status);
    if (through_binary) {
        OK(clGetProgramInfo(built(program, NULL), CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, &start, NULL));
        program = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&start, NULL, &status);
        OK(status);
    }
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, N);
    launch(queue, kernel(built(program, NULL), "fill", memory, 1), N, NULL);
    show(memory);
}

// A sum with `step` 2 races. Without `contents`, it starts from uninitialised memory.
static void add(int step, cl_mem_flags contents, size_t items) {
    cl_mem memory = buffer(contents, items);
    cl_kernel summing = kernel(built(from_source(SOURCE), NULL), "add", memory, step);
    if (items > N) OK(clEnqueueFillBuffer(queue, memory, host, sizeof *host, 0, items * sizeof *host, 0, NULL, NULL));
    for (int round = 0; round < 3; round++) launch(queue, summing, items, NULL);
    OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof *host, host, 0, NULL, NULL));
}

// Only the device's own compiler knows these macros.
static void macros(void) {
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, N);
    const char *source = "kernel void fill(global int *out, int shift) {\n"
                         "#if defined __BIGGEST_ALIGNMENT__ && __LONG_WIDTH__ + __SIZEOF_SHORT__ > 1 && !defined __NO_SUCH_CHIP__\n"
                         "    out[get_global_id(0) + shift] = __SIZEOF_SHORT__;\n"
                         "#endif\n"
                         "}";
    launch(queue, kernel(built(from_source(source), NULL), "fill", memory, 1), N, NULL);
    show(memory);
}

// The guard builds so large a program in parts. Each kernel is on a line of its own.
static void many_kernels(void) {
    char source[1 << 15] = "constant int bonus[] = {1000};", *end = source + strlen(source);
    for (int line = 1; line <= 200; line++)
        end += sprintf(end, "kernel void k%d(global int *out, int shift) { out[get_global_id(0) + shift] += %d + *bonus; }\n", line, line);
    cl_program program = built(from_source(source), NULL);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, N);
    launch(queue, kernel(program, "k200", memory, 1), N, NULL);
    launch(queue, kernel(program, "k1", memory, 0), N, NULL);
    show(memory);
}

// Prints which of its conditions hold.
static void conditions(void) {
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, N);
    const char *source = "#define WORD __SIZEOF_POINTER__\n"
                         "#ifndef __FLT_MAX__\n#define __FLT_MAX__ 1\n#endif\n"
                         "#ifndef min\n#define min(a, b) ((a) < (b) ? (a) : (b))\n#endif\n"
                         "kernel void fill(global int *out, int shift) {\n"
                         "    out[0] = (__FLT_MAX__ > 1e38f) + 10 * min(shift, 3);\n"
                         "#if defined __VERSION__ && WORD == 8 && __OPENCL_VERSION__ >= 120 && defined M_PI_F\n"
                         "    out[32] = __OPENCL_VERSION__ + (int)M_PI_F;\n"
                         "#endif\n"
                         "/* here too */ #ifdef _LP64\n"
                         "    out[63] = 1;\n"
                         "#endif\n"
                         "}";
    launch(queue, kernel(built(from_source(source), NULL), "fill", memory, 5), 16, NULL);
    show(memory);
}

// Loads outside the buffer give 0, so with oclair this never ends. It is stopped once `marker` exists.
static void endless(const char *marker) {
    const char *source = "kernel void fill(global int *out, int at) {\n"
                         "    while (out[at] == 0) at = at % 1000 + 1000;\n"
                         "    out[0] = at;\n"
                         "}";
    launch(queue, kernel(built(from_source(source), NULL), "fill", buffer(CL_MEM_COPY_HOST_PTR, N), 0), 16, NULL);
    OK(clFlush(queue));
    for (int round = 0; round < 6000; round++, usleep(10000)) {
        FILE *log = fopen(marker, "r");
        if (log && fgetc(log) != EOF) _exit(0);
        if (log) fclose(log);
    }
    _exit(9);
}

static int callbacks;
static void CL_CALLBACK on_complete(cl_event event, cl_int state, void *data) {
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    __atomic_add_fetch(&callbacks, 1, __ATOMIC_RELEASE);
}

// A callback may ask about its event, on a thread that the driver needs for any command.
static void asking_callbacks(void) {
    cl_program program = built(from_source(SOURCE), NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    for (int i = 0; i < 4; i++) {
        cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
        OK(clSetEventCallback(launch(own, kernel(program, "fill", buffer(0, N), 1), N, gate), CL_COMPLETE, on_complete, NULL));
        OK(clFlush(own));
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    while (__atomic_load_n(&callbacks, __ATOMIC_ACQUIRE) < 4) usleep(1000);
}

// An upload and a free, each ordered on the other side of the launch than its call.
static void overtaking(void) {
    cl_program program = built(from_source(SOURCE), NULL);
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL), done = clCreateUserEvent(context, NULL);
    void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof host, 0);
    cl_kernel filling = kernel(program, "fill", NULL, 0);
    OK(clSetKernelArgSVMPointer(filling, 0, shared));
    OK(clEnqueueSVMFree(other, 1, &shared, NULL, NULL, 1, &done, NULL));
    launch(queue, filling, N, NULL);
    OK(clFinish(queue));
    OK(clSetUserEventStatus(done, CL_COMPLETE));

    int *array = calloc(N, sizeof *array);
    cl_mem memory = buffer(0, N);
    launch(queue, kernel(program, "add", memory, 1), N, gate);
    OK(clEnqueueWriteBuffer(other, memory, CL_FALSE, 0, sizeof host, array, 0, NULL, NULL));
    OK(clFlush(other));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(other));
}

static void refused(void) {
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, N);
    const char *source = "kernel void fill(global int *out, int shift) {\n"
                         "    out[get_global_id(0)] = (int)((__int128)(shift + 5) << 70 >> 70);\n"
                         "}";
    launch(queue, kernel(built(from_source(source), NULL), "fill", memory, 0), N, NULL);
    show(memory);
}

int main(int count, char **words) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    const char *name = words[1], *argument = count > 2 ? words[2] : "0";
    if (!strncmp(name, "sub-device", 10))
        OK(clCreateSubDevices(device, (cl_device_partition_property[]){CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0}, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);

    if (!strcmp(name, "name")) SHOW_TEXT(clGetDeviceInfo, device, CL_DEVICE_NAME);
    if (!strcmp(name, "queries")) queries();
    if (!strcmp(name, "waits")) waits(argument);
    if (!strcmp(name, "threads")) threads();
    if (!strcmp(name, "sub-buffer")) sub_buffer();
    if (!strcmp(name, "sub-device")) launch(queue, fill(buffer(0, N), 1), N, NULL);
    if (!strcmp(name, "svm")) svm();
    if (!strcmp(name, "usm")) usm(platform);
    if (!strcmp(name, "cloned")) cloned();
    if (!strcmp(name, "linked")) linked();
    if (!strcmp(name, "cached")) cached(atoi(argument));
    if (!strcmp(name, "spirv")) spirv(atoi(argument));
    if (!strcmp(name, "racy")) add(2, CL_MEM_COPY_HOST_PTR, N);
    if (!strcmp(name, "unset")) add(1, 0, N);
    if (!strcmp(name, "large")) add(1, 0, 1 << 19);
    if (!strcmp(name, "many-kernels")) many_kernels();
    if (!strcmp(name, "macros")) macros();
    if (!strcmp(name, "sub-device-binary")) cached(1);
    if (!strcmp(name, "conditions")) conditions();
    if (!strcmp(name, "endless")) endless(argument);
    if (!strcmp(name, "callbacks")) asking_callbacks();
    if (!strcmp(name, "overtaking")) overtaking();
    if (!strcmp(name, "refused")) refused();
    if (strcmp(name, "waits")) OK(clFinish(queue));
    return 0;
}
