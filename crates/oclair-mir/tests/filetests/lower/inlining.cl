// The call is inlined, and its site is the caller of the check for a zero divisor.
int divide(int a, int b) { return a / b; }

kernel void k(global int *p, int n) {
    *p = divide(7, n);
}
