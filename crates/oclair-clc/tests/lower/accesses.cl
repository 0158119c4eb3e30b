// Swizzles touch only their components in shared memory, and packed members promise no alignment.
typedef struct __attribute__((packed)) { char tag; int values[2]; } Packed;

kernel void accesses(global float4 *shared, global Packed *packed)
{
    float4 own;
    own.yw = shared->zx;
    shared->y = own.w;
    packed->values[1] = 1 / 0;
}
