// Loads, stores and combines numbers. The host defines:
//   SCALAR     the type of a component in memory
//   WIDE       the type that a component is combined in: at least 32 bits, and unsigned where it should wrap
//   WIDTH      the number of components
//   OPERATION  `add`, `multiply`, or a built-in function such as `min`
//   IDENTITY   the value that the operation ignores

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define PASTE_EXPANDED(a, b) a##b
#define PASTE(a, b) PASTE_EXPANDED(a, b)

#if WIDTH == 1
#define VECTOR(name) name
#define READ(at) (*(at))
#define WRITE(value, at) (*(at) = (value))
#else
#define VECTOR(name) PASTE(name, WIDTH)
#define READ(at) VECTOR(vload)(0, at)
#define WRITE(value, at) VECTOR(vstore)(value, 0, at)
#endif

// A vector of three has the room of four.
#define STRIDE (WIDTH == 3 ? 4 : WIDTH)
#define CONVERT(type, value) PASTE(convert_, VECTOR(type))(value)

typedef VECTOR(WIDE) Number;

#define add(a, b) ((a) + (b))
#define multiply(a, b) ((a) * (b))

Number identity(void) { return (Number)((WIDE)(IDENTITY)); }

Number combine(Number a, Number b) { return OPERATION(a, b); }

Number load(const global SCALAR *from, ulong index) {
#ifdef IS_HALF
    return VECTOR(vload_half)(0, from + index * STRIDE);
#else
    return CONVERT(WIDE, READ(from + index * STRIDE));
#endif
}

void store(Number value, global SCALAR *to, ulong index) {
#ifdef IS_HALF
    VECTOR(vstore_half)(value, 0, to + index * STRIDE);
#else
    WRITE(CONVERT(SCALAR, value), to + index * STRIDE);
#endif
}
