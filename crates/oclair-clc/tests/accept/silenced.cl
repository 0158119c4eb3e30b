// options: -Werror -Wno-multichar -Wno-error=pointer-sign -Wno-incompatible-pointer-types
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wreturn-type"
#pragma GCC diagnostic ignored "-Wmacro-redefined"
#define A 1
#define A 2
int open_end(int a) { if (a) return 1; }
#pragma clang diagnostic pop

kernel void k(global int *p, global const int *in)
{
    *p = 'ab';
    p = in;
    global uint *sign = p; // warning: differ in sign
    _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Weverything\"")
    int two[2] = {1, 2, *p / 0};
    _Pragma("clang diagnostic pop")
#pragma clang diagnostic warning "-Wexcess-initializers"
    int one[1] = {1, 2}; // warning: excess values
}
