// options: -Werror=multichar
#pragma clang diagnostic push
#pragma clang diagnostic error "-Wpointer-sign"
void f(global int *p) { global uint *sign = p; } // error: differ in sign
#pragma clang diagnostic pop
void g(global int *p) { global uint *sign = p; } // warning: differ in sign
int h(void) { return 'ab'; } // error: multi-character
