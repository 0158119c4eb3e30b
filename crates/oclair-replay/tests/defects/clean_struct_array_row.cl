typedef struct { int id; struct { int taps[3]; } filter; } Stage;

kernel void tap(global const Stage *stages, global int *out)
{
    int i = get_global_id(0);
    out[i] = stages[i].filter.taps[1 + i];
}
