// What clang takes with a warning.
int untyped(const x) { return x; } // warning: the type is missing

kernel void warnings(global const int *in, global float4 *out)
{
    global int *writable = in; // warning: qualifiers are discarded
    global float *other = writable; // warning: incompatible pointer types
    global uint *sign = writable; // warning: differ in sign
    int two[2] = {1, 2, 3}; // warning: excess values
    char text[2] = "abc"; // warning: longer than the array
    int odd __attribute__((made_up(1, (2)))); // warning: unknown attribute
    odd = other == writable; // warning: mismatched operands
    odd = other == 1; // warning: mismatched operands
    odd = 'ab'; // warning: multi-character
    out->r = 1; // warning: OpenCL C 3.0
}

static int missing(void); // warning: never defined
int uses(void) { return missing(); }
