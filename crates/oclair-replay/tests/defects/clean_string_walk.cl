constant char name[5] = "scan";

kernel void count(global int *out)
{
    int n = 0;
    for (constant char *c = name; *c; c++)
        n++;
    *out = n;
}
