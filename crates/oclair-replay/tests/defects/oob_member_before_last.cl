typedef struct { int items[1]; int count; } List;

kernel void items(global const List *list, global int *out)
{
    out[get_global_id(0)] = list->items[get_global_id(0)];
}
