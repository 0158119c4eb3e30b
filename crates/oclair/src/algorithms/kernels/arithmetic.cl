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
#else
#define VECTOR(name) PASTE(name, WIDTH)
#endif

#define CONVERT(type, value) PASTE(convert_, VECTOR(type))(value)

typedef VECTOR(WIDE) Number;

#define add(a, b) ((a) + (b))
#define multiply(a, b) ((a) * (b))

Number identity(void) { return (Number)((WIDE)(IDENTITY)); }

Number combine(Number a, Number b) { return OPERATION(a, b); }

// A vector of `half` needs an extension even to be pointed to. Its aligned functions do not.
#if defined(IS_HALF) && WIDTH > 1
#define LOAD_HALF VECTOR(vloada_half)
#define STORE_HALF VECTOR(vstorea_half)
#else
#define LOAD_HALF vload_half
#define STORE_HALF vstore_half
#endif

Number load(const global SCALAR *from, ulong index) {
#ifdef IS_HALF
    return LOAD_HALF(index, from);
#else
    return CONVERT(WIDE, ((const global VECTOR(SCALAR) *)from)[index]);
#endif
}

void store(Number value, global SCALAR *to, ulong index) {
#ifdef IS_HALF
    STORE_HALF(value, index, to);
#else
    ((global VECTOR(SCALAR) *)to)[index] = CONVERT(SCALAR, value);
#endif
}
