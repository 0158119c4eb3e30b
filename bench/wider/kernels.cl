// Kernels of other habits than the main suite's, so that tuning for that one shows here if it does not carry over.

// Private arrays in counted loops.
kernel void tiled_gemm(global float *c, global const float *a, global const float *b, int n) {
    int col = get_global_id(0) * 4, row = get_global_id(1) * 4;
    float sum[4][4], left[4], top[4];
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sum[i][j] = 0.0f;
    for (int k = 0; k < n; k++) {
        for (int i = 0; i < 4; i++) {
            left[i] = a[(row + i) * n + k];
            top[i] = b[k * n + col + i];
        }
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++) sum[i][j] += left[i] * top[j];
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(row + i) * n + col + j] = sum[i][j];
}

// Vectors in memory.
kernel void tone_map(global float4 *out, global const float4 *in) {
    size_t i = get_global_id(0);
    float4 pixel = in[i];
    float light = dot(pixel.xyz, (float3)(0.25f, 0.5f, 0.25f));
    out[i] = (float4)(sqrt(pixel.xyz / (1.0f + light)), pixel.w);
}

// Integer mixing, with no memory traffic.
kernel void hash(global uint *out, global const uint *in) {
    uint x = in[get_global_id(0)];
    for (uint round = 0; round < 32; round++) x = rotate(x * 0x9e3779b1u, 13u) ^ (x >> 7) ^ round;
    out[get_global_id(0)] = x;
}

// Two local buffers that change roles, in a group of several batches.
kernel void scan(global int *out, global const int *in) {
    local int first[512], second[512];
    local int *from = first, *to = second;
    int id = get_local_id(0);
    from[id] = in[get_global_id(0)];
    for (int step = 1; step < 512; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        to[id] = id < step ? from[id] : from[id] + from[id - step];
        local int *written = to;
        to = from;
        from = written;
    }
    out[get_global_id(0)] = from[id];
}

// Bytes, through a pointer that each work-item moves.
kernel void checksum(global uint *out, global const uchar *in) {
    global const uchar *at = in + get_global_id(0) * 32, *end = at + 32;
    uint sum = 0;
    while (at < end) sum = sum * 31 + *at++;
    out[get_global_id(0)] = sum;
}

// Doubles in an array of structs, updated in place.
typedef struct {
    double position, speed;
} Particle;

kernel void integrate(global Particle *particles, global const double *force) {
    size_t i = get_global_id(0);
    for (int step = 0; step < 4; step++) {
        particles[i].speed += force[i] * 0.5;
        particles[i].position += particles[i].speed * 0.5;
    }
}

// No local memory, and a column of `b` for each work-item.
kernel void plain_gemm(global float *c, global const float *a, global const float *b, int n) {
    int row = get_global_id(1), col = get_global_id(0);
    float sum = 0.0f;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
}

// A row for each work-item, so that neighbours are far apart in memory.
kernel void row_sums(global float *out, global const float *matrix, global const float *x, int n) {
    size_t row = get_global_id(0);
    out[row] = 0.0f;
    for (int k = 0; k < n; k++) out[row] += matrix[row * n + k] * x[k];
}

// Guards inside loops, and weights in constant memory.
kernel void convolve(global float *out, global const float *in, constant float *weights, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0.0f;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            if (x + dx >= 0 && x + dx < n && y + dy >= 0 && y + dy < n)
                sum += in[(y + dy) * n + x + dx] * weights[(dy + 2) * 5 + dx + 2];
    out[y * n + x] = sum;
}

// Bytes on a grid that wraps round.
kernel void life(global uchar *next, global const uchar *cells, int n) {
    int x = get_global_id(0), y = get_global_id(1), around = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy) around += cells[(y + dy + n) % n * n + (x + dx + n) % n];
    next[y * n + x] = around == 3 || (around == 2 && cells[y * n + x]);
}

// Partners in local memory that change with each barrier.
kernel void bitonic(global int *out, global const int *in) {
    local int keys[256];
    uint id = get_local_id(0);
    keys[id] = in[get_global_id(0)];
    for (uint size = 2; size <= 256; size <<= 1)
        for (uint step = size >> 1; step > 0; step >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint other = id ^ step;
            if (other > id && (keys[id] > keys[other]) == ((id & size) == 0)) {
                int kept = keys[id];
                keys[id] = keys[other];
                keys[other] = kept;
            }
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = keys[id];
}

// Gathers that depend on each other.
kernel void bisect(global int *out, global const int *sorted, global const int *keys, int n) {
    int key = keys[get_global_id(0)], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    out[get_global_id(0)] = low;
}

// 64-bit arithmetic, in a loop that a few work-items stay in for long.
kernel void collatz(global uint *out) {
    ulong x = get_global_id(0) + 1;
    uint steps = 0;
    for (; x != 1; steps++) x = x % 2 ? 3 * x + 1 : x / 2;
    out[get_global_id(0)] = steps;
}

// A record in a private variable, passed to functions by address.
typedef struct {
    uint state;
} Random;

static float uniform(Random *random) {
    random->state = random->state * 1664525u + 1013904223u;
    return (random->state >> 20) / 4096.0f;
}

kernel void darts(global int *hits) {
    Random random = {get_global_id(0)};
    int inside = 0;
    for (int i = 0; i < 64; i++) {
        float x = uniform(&random), y = uniform(&random);
        if (x * x + y * y < 1.0f) inside++;
    }
    atomic_add(&hits[get_group_id(0) % 16], inside);
}

// A row of a table in a private array, indexed by a loop whose length is an argument.
kernel void edit_distance(global int *out, global const uchar *words, global const uchar *wanted, int length) {
    global const uchar *word = words + get_global_id(0) * length;
    int row[33];
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 1; i <= length; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= length; j++) {
            int above = row[j];
            row[j] = min(min(above, row[j - 1]) + 1, diagonal + (word[i - 1] != wanted[j - 1]));
            diagonal = above;
        }
    }
    out[get_global_id(0)] = row[length];
}

// Writes to places that the data choose.
kernel void scatter(global int *out, global const int *places) {
    out[places[get_global_id(0)]] = get_global_id(0);
}

// Few work-items, each striding through the whole buffer.
kernel void stride_copy(global float *out, global const float *in, int n) {
    for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) out[i] = 2.0f * in[i];
}

// Few work-items, each with a block of its own.
kernel void block_sums(global int *out, global const int *in, int length) {
    int first = get_global_id(0) * length, sum = 0;
    for (int i = first; i < first + length; i++) out[i] = sum += in[i];
}

// Atomics on global memory.
kernel void count_keys(global int *counts, global const int *keys) {
    atomic_inc(&counts[keys[get_global_id(0)]]);
}

// One work-item, with branches that the data decide.
kernel void insertion_sort(global int *out, global const int *in, int n) {
    for (int i = 0; i < n; i++) {
        int key = in[i], j = i;
        for (; j > 0 && out[j - 1] > key; j--) out[j] = out[j - 1];
        out[j] = key;
    }
}

// One work-item, with a chain of floating-point operations.
kernel void smooth(global float *out, global const float *in, int n) {
    float level = 0.0f;
    for (int i = 0; i < n; i++) out[i] = level = fmax(0.5f * level, fabs(in[i] - 0.5f));
}

// Adding floats by compare-and-swap, with many work-items after each word.
kernel void swap_sums(global float *sums, global const int *keys) {
    volatile global int *sum = (volatile global int *)&sums[keys[get_global_id(0)]];
    int seen = 0, expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(sum, expected, as_int(as_float(expected) + 1.0f));
    } while (seen != expected);
}

// Each group sums its part, and the last one to end sums those.
kernel void last_group(global int *out, global const int *in, global int *parts, global atomic_int *ended) {
    local int sum;
    if (get_local_id(0) == 0) sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&sum, in[get_global_id(0)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) > 0) return;
    parts[get_group_id(0)] = sum;
    if (atomic_fetch_add_explicit(ended, 1, memory_order_acq_rel, memory_scope_device) == get_num_groups(0) - 1)
        for (int k = 0; k < get_num_groups(0); k++) *out += parts[k];
}
