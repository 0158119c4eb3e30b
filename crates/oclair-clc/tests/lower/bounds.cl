// Inner arrays narrow a pointer where they decay, except under `&`, in a union and at a record's end.
typedef struct { int bins[4]; union { int words[2]; } u; int tail[1]; } S;

kernel void bounds(global S *s)
{
    local int tile[2][3];
    s->bins[1] = 0;
    tile[1][2] = 0;
    local int *flat = &tile[0][0];
    s->u.words[1] = 0;
    s->tail[1] = 0;
    atomic_inc(&s->bins[2]);
}
