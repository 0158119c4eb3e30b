// Each mistake gives one error, and the next is still found.
typedef struct { int a; int b c; int d; } Broken; // error: expected `;`
real scale(real x) { return x; } // error: unknown type name `real`

kernel void mistakes(global int *out, int n)
{
    int a = 1 // error: expected `;`
    int b = a + ; // error: expected an expression
    out[b] = missing * 2; // error: undeclared identifier `missing`
    for (int i = 0; i < ; i++) { out[i] = 0; } // error: expected an expression
    if (n > ) { n++; } else { n--; } // error: expected an expression
    out[0] = min(a, b; // error: expected `)`
    out[1] = absent(a) + 1; // error: undeclared function `absent`
    out[2] = 12abc + 1; // error: not a valid number
    out[3] = 09; // error: not a valid number
}
