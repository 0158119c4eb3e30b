// Declarators, typedefs, scopes and linkage.
;
typedef unsigned int uint;
typedef int Row[4], *Pointer;
typedef int Row[4];
typedef global float *Buffer;
typedef float Function(float);
typedef struct Node Node;
struct Node { Node *next; int values[2][3]; };
unsigned long int const constant typedef Odd;

extern constant int table[];
constant int table[] = {1, 2, 3};
extern constant int table[3];
_Static_assert(sizeof table == 12, "a later declaration completes the type");

Function halve;
float halve(float x) { return x / 2; }
int none();
int none(void) { return 0; }
int sum(const int[], int (*)[4], int);
int sum(const int first[static 2], Row *rows, int n) { return first[1] + (*rows)[n] + rows[1][0]; }
inline int plain(int x) { return x; }
static inline __attribute__((always_inline)) int hidden(int x __attribute__((unused))) { return plain(x); }
static int never_defined(int);
void nothing(void) { return (void)0; }

kernel __attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(float4))) void first(Buffer restrict out)
{
    constant int primes[] = {2, 3, 5};
    local float tile[4][2], *pointer;
    const int length = 3;
    int fixed[length], (parenthesized), *pointers[2], (*row)[length] = &fixed;
    extern constant int table[3];
    int later(int);
    {
        float Row = 1, uint = 2;
        struct Node { char other; } node = {1};
        out[0] = Row * uint + node.other;
    }
    for (int i = 0, j = 1; i < j; i++) {
        int i = 2;
        out[i] = halve(primes[i]) + later(hidden(table[i]));
    }
    __typeof__(fixed[0] + 1L) wide = sizeof(int (*)[2]);
    const __auto_type inferred = out + 1;
    _Static_assert(sizeof *inferred == 4, "");
    __typeof__(*row) copy = {wide};
}

int later(int x) { return x; }
kernel void second(global float *out) { first(out); }
