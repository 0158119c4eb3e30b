typedef struct { char tag; int value; short depth; } Item;

void copy(uchar *to, const char *from, int count)
{
    for (int b = 0; b < count; b++)
        to[b] = from[b];
}

kernel void test(global uchar *bytes, global int *out)
{
    int i = get_global_id(0);
    Item item;
    item.tag = 1;
    item.value = i;
    item.depth = 2;
    uchar staged[sizeof item];
    copy(staged, (char *)&item, sizeof item + out[i]);
    for (int b = 0; b < sizeof item; b++)
        bytes[i * sizeof item + b] = staged[b];
    out[i] = ((global Item *)bytes)[i].value;
}
