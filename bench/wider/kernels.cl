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
