typedef struct { int a; short b[3]; float2 c; } Mixed;

kernel void zeros(global int *out)
{
    int i = get_global_id(0), counts[40] = {1};
    Mixed m = {.b = {2}};
    if (counts[i + 30] == 0 && m.a == 0 && m.c.y == 0)
        out[i] = m.b[i] + 1;
}
