typedef struct { int id; float2 at; uchar tags[3]; } Point;

constant int weights[4] = {1, 2, 4, 8};

int scale(int value, Point p) {
    int scaled = value * weights[p.id % 4];
    return scaled;
}

kernel void tour(global const int *in, global int *out, int bias) {
    local int tile[4];
    int i = get_global_id(0);
    int later;
    float4 v = (float4)(i, 0.5f, -2.0f, 1e20f);
    Point p = { i, v.xy, {7, 8, 9} };
    global const int *mine = in + i;
    tile[get_local_id(0)] = scale(*mine, p);
    barrier(CLK_LOCAL_MEM_FENCE);

    int sum = bias;
    for (int k = 0; k < 4; k++)
        sum += tile[k];
    later = sum;
    out[i] = later;
}
