typedef struct { int key, weight; } Item;

kernel void items(global Item *all, global int *out)
{
    int i = get_global_id(0);
    Item item;
    item.key = i;
    all[i] = item;
    if (all[i].key > 1)
        out[i] = 1;
}
