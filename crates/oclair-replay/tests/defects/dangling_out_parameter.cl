typedef struct { int step; int *total; } Cursor;

void start(Cursor *cursor)
{
    int total = 0;
    cursor->step = 1;
    cursor->total = &total;
}

kernel void test(global int *out)
{
    Cursor first;
    start(&first);
    Cursor second = first;
    *second.total = second.step;
    out[get_global_id(0)] = 1;
}
