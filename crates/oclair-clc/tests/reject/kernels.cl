struct WithPointer { global int *p; };
struct WithBool { struct { bool flags[2]; } inner; };
kernel int result(void); // error: must return `void`
static kernel void hidden(void) {} // error: cannot be `static`
kernel void private_pointer(int *p) {} // error: must point to
kernel void two_levels(global int *global *p) {} // error: pointer to a pointer
kernel void sized(size_t n) {} // error: `size_t`
kernel void truth(bool b) {} // error: `bool`
kernel void pointer_inside(struct WithPointer s) {} // error: `global int *`
kernel void bool_inside(struct WithBool s) {} // error: `bool`
kernel void both_ways(read_write image2d_t image) {} // error: needs OpenCL C 2.0
kernel void no_image(read_only int n) {} // error: only an image
__attribute__((reqd_work_group_size(1, 1, 1))) void plain(void) {} // error: only a kernel
__attribute__((reqd_work_group_size(0, 1, 1))) kernel void empty(void) {} // error: positive
sampler_t changing = 0; // error: must be `const`
kernel void handles(image2d_t image, global half *h)
{
    image2d_t copy; // error: only be a function's parameter
    half x; // error: `cl_khr_fp16`
    float f = *h; // error: `vload_half`
    h[0] = 1; // error: `vstore_half`
}
