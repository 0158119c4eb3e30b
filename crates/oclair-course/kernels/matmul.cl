// c = a b, for n x n matrices that are stored by rows. n is a multiple of every tile's sides.

// With HALF the matrices are stored in 16 bits. Sums are always floats, so no device needs cl_khr_fp16.
#ifdef HALF
typedef half real;
#define load(p, i) vload_half(i, p)
#define load4(p, i) vloada_half4((i) / 4, p)
#define store(value, p, i) vstore_half(value, i, p)
#define store4(value, p, i) vstorea_half4(value, (i) / 4, p)
#else
typedef float real;
#define load(p, i) (p)[i]
#define load4(p, i) (*(const global float4 *)((p) + (i)))
#define store(value, p, i) ((p)[i] = (value))
#define store4(value, p, i) (*(global float4 *)((p) + (i)) = (value))
#endif

// Two loads from global memory for each multiply-add.
kernel void naive(const global real *a, const global real *b, global real *c, uint n) {
    uint x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (uint k = 0; k < n; k++) sum += load(a, y * n + k) * load(b, k * n + x);
    store(sum, c, y * n + x);
}

// A group of TILE x TILE work-items shares its loads. Each multiply-add still takes two from local memory.
kernel void tiled(const global real *a, const global real *b, global real *c, uint n) {
    local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    uint x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (uint start = 0; start < n; start += TILE) {
        a_tile[y][x] = load(a, row * n + start + x);
        b_tile[y][x] = load(b, (start + y) * n + column);
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (uint k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    store(sum, c, row * n + column);
}

// In `blocked`, a group computes BLOCK_M x BLOCK_N elements, DEPTH terms at a time, and each of its
// work-items keeps ITEM_M x ITEM_N of them in registers.
#define DOWN (BLOCK_M / ITEM_M)
#define ACROSS (BLOCK_N / ITEM_N)
#define GROUP (DOWN * ACROSS)
#define A_LOADS (BLOCK_M * DEPTH / 4 / GROUP)
#define B_LOADS (BLOCK_N * DEPTH / 4 / GROUP)
#define INLINE static inline __attribute__((always_inline))

// DEPTH columns of a, transposed so that four rows are one vector, and DEPTH rows of b.
typedef struct {
    float4 a[DEPTH][BLOCK_M / 4 + 1]; // padded against bank conflicts
    float4 b[DEPTH][BLOCK_N / 4];
} Slab;

// One work-item's share of a slab, on its way from global to local memory.
typedef struct {
    float4 a[A_LOADS], b[B_LOADS];
} Share;

INLINE void fetch(Share *share, const global real *a, const global real *b, uint n) {
#pragma unroll
    for (uint i = 0; i < A_LOADS; i++) {
        uint at = (uint)get_local_id(0) + i * GROUP;
        share->a[i] = load4(a, at / (DEPTH / 4) * n + at % (DEPTH / 4) * 4);
    }
#pragma unroll
    for (uint i = 0; i < B_LOADS; i++) {
        uint at = (uint)get_local_id(0) + i * GROUP;
        share->b[i] = load4(b, at / (BLOCK_N / 4) * n + at % (BLOCK_N / 4) * 4);
    }
}

INLINE void publish(const Share *share, local Slab *slab) {
#pragma unroll
    for (uint i = 0; i < A_LOADS; i++) {
        uint at = (uint)get_local_id(0) + i * GROUP, row = at / (DEPTH / 4), k = at % (DEPTH / 4) * 4;
        ((local float *)slab->a[k])[row] = share->a[i].x;
        ((local float *)slab->a[k + 1])[row] = share->a[i].y;
        ((local float *)slab->a[k + 2])[row] = share->a[i].z;
        ((local float *)slab->a[k + 3])[row] = share->a[i].w;
    }
#pragma unroll
    for (uint i = 0; i < B_LOADS; i++) {
        uint at = (uint)get_local_id(0) + i * GROUP;
        slab->b[at / (BLOCK_N / 4)][at % (BLOCK_N / 4)] = share->b[i];
    }
}

// A work-item's elements are 4 x 4 squares that are spread over the block, so that neighbours read
// neighbouring vectors. The loops must be unrolled, or `sums` would not stay in registers.
INLINE void accumulate(float4 sums[ITEM_M][ITEM_N / 4], const local Slab *slab, uint x, uint y) {
#pragma unroll
    for (uint k = 0; k < DEPTH; k++) {
#pragma unroll
        for (uint i = 0; i < ITEM_M; i += 4) {
            float4 a = slab->a[k][y + i / 4 * DOWN];
#pragma unroll
            for (uint j = 0; j < ITEM_N / 4; j++) {
                float4 b = slab->b[k][x + j * ACROSS];
                sums[i][j] += a.x * b;
                sums[i + 1][j] += a.y * b;
                sums[i + 2][j] += a.z * b;
                sums[i + 3][j] += a.w * b;
            }
        }
    }
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void blocked(const global real *restrict a, const global real *restrict b, global real *restrict c, uint n) {
    local Slab slabs[2];
    // Consecutive work-items fill strips that are STRIP wide, so a warp reads few different vectors.
    uint me = get_local_id(0), x = me / (STRIP * DOWN) * STRIP + me % STRIP, y = me / STRIP % DOWN;
    uint left = get_group_id(0) * BLOCK_N, top = get_group_id(1) * BLOCK_M;
    float4 sums[ITEM_M][ITEM_N / 4] = {{(float4)0}};
    Share share;

    a += top * n;
    b += left;
    fetch(&share, a, b, n);
#pragma unroll 2 // so that each slab's address is a constant
    for (uint step = 0; step < n / DEPTH; step++) {
        // The two slabs take turns, so one barrier is enough: a slower work-item is reading the other one.
        publish(&share, &slabs[step % 2]);
        barrier(CLK_LOCAL_MEM_FENCE);
        // The next loads travel while this slab is multiplied.
        if (step + 1 < n / DEPTH) fetch(&share, a += DEPTH, b += DEPTH * n, n);
        accumulate(sums, &slabs[step % 2], x, y);
    }

#pragma unroll
    for (uint i = 0; i < ITEM_M; i++) {
        uint row = top + (y + i / 4 * DOWN) * 4 + i % 4;
#pragma unroll
        for (uint j = 0; j < ITEM_N / 4; j++) store4(sums[i][j], c, row * n + left + (x + j * ACROSS) * 4);
    }
}
