// Clang's `__builtin_` functions, on values that the compiler does not know.
// launch: 1/1
#define P(x) (*out++ = (long)(x))
#define CHECKED(op, a, b, type) { type r; P(__builtin_##op##_overflow(a, b, &r)); P(r); }

kernel void test(global long *out, global int *zeros, global char *text) {
    int n = 3 + *zeros, m = -7 + *zeros;
    long least = LONG_MIN + *zeros;
    ulong most = ULONG_MAX + *zeros;
    P(__builtin_clz(n)); P(__builtin_clzl(n)); P(__builtin_ctz(n * 8)); P(__builtin_ffs(n * 4)); P(__builtin_ffs(n - 3));
    P(__builtin_popcountl(m)); P(__builtin_parity(m)); P(__builtin_bswap16(m)); P(__builtin_bswap32(m));
    P(__builtin_bitreverse8(n)); P(__builtin_bitreverse32(n)); P(__builtin_rotateright32(n, 1));
    P(__builtin_rotateleft64(m, n)); P(__builtin_abs(m)); P(__builtin_expect(m, 0)); P(__builtin_fabsf(m) * 2);
    int4 a = (int4)(n, m, 0, 5), mixed = __builtin_shufflevector(a, a + 1, 0, 7, 2, 5);
    P(mixed.x); P(mixed.y); P(mixed.z); P(mixed.w); P(__builtin_convertvector(a, uchar4).y);

    CHECKED(add, n, m, int) CHECKED(add, n, m, uint) CHECKED(sadd, INT_MAX, n, int) CHECKED(usub, n, 4, uint)
    CHECKED(add, most, n, ulong) CHECKED(add, most, least, long) CHECKED(sub, least, n, long)
    CHECKED(sub, n - 3, least, ulong) CHECKED(mul, m, 19, char) CHECKED(mul, m, 18, char)
    CHECKED(mul, least, m + 6, long) CHECKED(mul, least, m + 6, ulong) CHECKED(mul, most, most, long)
    CHECKED(mul, most, m + 6, long) CHECKED(mul, m, m, uchar) CHECKED(umul, 65536, n << 16, uint)

    for (int i = 0; i < 8; i++) text[i] = i + 1;
    __builtin_memmove(text + 1, text, n + 2); P(*(global long *)text);
    __builtin_memmove(text, text + 2, 6); P(*(global long *)text);
    __builtin_memset(text, n, n); P(*(global long *)text);
    __builtin_memcpy(text + 4, text, n + 1); P(*(global long *)text);
}
