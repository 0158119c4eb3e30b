// `#pragma pack` caps the alignment of members, even one that an attribute asks for.
#define LAYOUT(type, size, align) _Static_assert(sizeof(type) == size && _Alignof(type) == align, #type)
#define TWO 2

#pragma pack(push, 1)
typedef struct { char c; int i; float4 v; } One;
typedef struct { char c; int i __attribute__((aligned(8))); } Capped;
typedef struct __attribute__((aligned(8))) { char c; int i; } Whole;
#pragma pack(push, inner, TWO)
typedef union { char c[5]; long l; } Two;
#pragma pack(push)
typedef struct { char c; struct { char d; int i; } nested; } Nested;
#pragma pack(pop, inner)
typedef struct { char c; short s; } Back;
#pragma pack(pop)
typedef struct { char c; int i; One one; } Plain;
_Pragma("pack(4)") typedef struct { char c; short s; long l; } Four; _Pragma("pack()")
typedef struct { char c; long l; } Reset;
#pragma pack(3) // warning: must be 1, 2, 4, 8 or 16
typedef struct { char c; long l; } Unchanged;

LAYOUT(One, 21, 1);
LAYOUT(Capped, 5, 1);
LAYOUT(Whole, 8, 8);
LAYOUT(Two, 8, 2);
LAYOUT(Nested, 8, 2);
LAYOUT(Back, 3, 1);
LAYOUT(Plain, 32, 4);
LAYOUT(Four, 12, 4);
LAYOUT(Reset, 16, 8);
LAYOUT(Unchanged, 16, 8);
