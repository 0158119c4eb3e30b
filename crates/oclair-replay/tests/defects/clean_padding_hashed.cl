typedef struct { int value; char tag; } Key;

kernel void hash(global uint *out)
{
    Key key;
    key.value = get_global_id(0);
    key.tag = 3;
    uint sum = 0;
    for (int b = 0; b < 5; b++)
        sum = sum * 31 + ((uchar *)&key)[b];
    out[get_global_id(0)] = sum;
}
