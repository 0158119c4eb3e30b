typedef struct { float x, y, z; } Point;

kernel void walk(global const Point *points, global float *out)
{
    local float tile[2][4];
    int l = get_local_id(0);
    global const float *coordinates = &points[l].x;
    ((local float *)tile)[l] = coordinates[1];
    ((local float *)tile)[l + 4] = coordinates[2];
    barrier(CLK_LOCAL_MEM_FENCE);
    float4 second = vload4(1, &tile[0][0]);
    out[l] = second.w + (&points->x)[11];
}
