// Every statement, and clang's extensions to expressions.
#define MAX(a, b) ({ __typeof__(a) x_ = (a), y_ = (b); x_ > y_ ? x_ : y_; })

int ends_without_value(int n)
{
    switch ((char)n) {
        int skipped;
    case 0:
    case 1 ... 9:
        if (n) {
        case 'a':
            return 1;
        }
    default:
        __attribute__((fallthrough));
    case -1:
        break;
    }
    if (n > 0) return 2;
    __builtin_unreachable();
}

kernel void statements(global int *out, int n)
{
    if (0) {
    again:
        n--;
    }
    for (;;) break;
    do continue; while (0);
    __attribute__((opencl_unroll_hint(2))) for (int i = 0; i < n; i++, out++) {
        switch (i) case 1: continue;
        n += ({ if (i == 3) break; i; });
    }
    while (n > 100 && out) n >>= 1;
    if (n > 9) goto again; else if (n) ; else goto end;
    switch (n) {}
    switch (get_global_id(0)) { case 0x100000000: return; }
    n ? (void)out[0]++ : (void)0;
    ({ out[1] = 1; });
    out[2] = MAX(n, out[0]) + (n ?: 7) + __extension__ 1 + __func__[0] + (n && out[1] || !out);
    if (__builtin_expect(n, 0)) __builtin_memcpy(out, &n, sizeof n);
    out[3] = __builtin_clz(n) + __builtin_ctz(n) + __builtin_bswap32(n) + __builtin_fabsf(n) + __builtin_rotateright32(n, 3);
    __builtin_memset(out, 0, 8);
    __builtin_memset(out, n, 8);
    __builtin_memcpy(out, out + 8, n);
    { __label__ end, other; goto end; end: other:; }
end:;
}
