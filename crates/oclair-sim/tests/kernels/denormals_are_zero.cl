// Operators flush a `float` and keep its sign. Moves, and `double`, stay exact.
// options: -cl-denorms-are-zero
// launch: 1/1 64/64
kernel void test(global long *out, global const int *zeros) {
    float tiny = as_float(5 + zeros[get_global_id(0)]), least = FLT_MIN + as_float(*zeros);
    long results[] = {as_uint(tiny + tiny), as_uint(-least / 2), as_uint(tiny * 1e30f), tiny == 0,
                      as_uint(least * 2), as_uint(tiny), as_long(as_double(5L + *zeros) * 2)};
    if (get_global_id(0) == 0) for (int i = 0; i < 7; i++) out[i] = results[i];
}
