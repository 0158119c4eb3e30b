typedef struct { int count; int items[1]; } List;

kernel void items(global const List *list, global int *out)
{
    out[get_global_id(0)] = list->items[get_global_id(0)];
}
