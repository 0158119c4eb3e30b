// Sizes, alignments and offsets.
#define LAYOUT(T, size, align) _Static_assert(sizeof(T) == size && _Alignof(T) == align, #T)
#define OFFSET(T, member, at) _Static_assert(__builtin_offsetof(T, member) == at, #member)

LAYOUT(bool, 1, 1);
LAYOUT(char3, 4, 4);
LAYOUT(double16, 128, 128);
LAYOUT(global int *, 8, 8);
LAYOUT(short3[3][2], 48, 8);

typedef struct { char c; float3 v; short s; } Padded;
LAYOUT(Padded, 48, 16);
OFFSET(Padded, s, 32);

typedef struct __attribute__((packed)) { char c; int i; Padded p; } Packed;
LAYOUT(Packed, 53, 1);
OFFSET(Packed, p.v, 21);

struct PackedAfter { char c; long l; } __attribute__((__packed__, aligned(4)));
LAYOUT(struct PackedAfter, 12, 4);

struct Members { char c; int packed __attribute__((packed)); char wide __attribute__((aligned(32))); };
LAYOUT(struct Members, 64, 32);
OFFSET(struct Members, packed, 1);

typedef int Loose __attribute__((aligned(1)));
typedef int Strict __attribute__((aligned(16)));
struct Typedefs { char c; Loose loose[2]; Strict strict; _Alignas(long) char last; };
LAYOUT(struct Typedefs, 32, 16);
OFFSET(struct Typedefs, loose[1], 5);
OFFSET(struct Typedefs, last, 24);

union Overlay { struct { short low, high; }; int whole; char bytes[5]; };
LAYOUT(union Overlay, 8, 4);
OFFSET(union Overlay, high, 2);

struct Flexible { char count; long items[]; };
LAYOUT(struct Flexible, 8, 8);
struct Empty {};
LAYOUT(struct Empty, 0, 1);

typedef float Triple __attribute__((ext_vector_type(3)));
typedef int Quad __attribute__((vector_size(16)));
LAYOUT(Triple, 16, 16);
LAYOUT(Quad, 16, 16);
constant int old_offsetof = 1 / ((size_t)&((Padded *)0)->v == 16);
