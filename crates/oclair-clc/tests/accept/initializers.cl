// Braces, elided braces, designators, strings and compound literals.
#define LENGTH(a, n) _Static_assert(sizeof(a) / sizeof(a[0]) == n, #a)

typedef struct { int x, y; } Point;
typedef struct { Point corners[2]; union { int i; float f; }; char name[4]; } Shape;

constant int elided[][2] = {1, 2, 3, 4, 5};
LENGTH(elided, 3);
constant int designated[] = {[4] = 1, 2, [1] = 3, [7 ... 9] = 4,};
LENGTH(designated, 10);
constant Shape shapes[] = {1, 2, 3, 4, 5, "abc", {.f = 1, "d"}, [3].corners[1].y = 7, 8};
LENGTH(shapes, 4);
constant char text[] = "text", braced[] = {"ab"}, exact[2] = "ab", names[][3] = {"a", "bc"};
LENGTH(text, 5);
LENGTH(braced, 3);
LENGTH(names, 2);
constant float4 splats[] = {1, 2, {1, 2, 3, 4}, (float4)(0)};
LENGTH(splats, 4);
constant float2 pair = (float2){1, 2};
constant Point origin = (Point){0, 0};
constant int *constant inside = &shapes[1].corners[0].y;

Point flip(Point p) { return (Point){.y = p.x, .x = p.y}; }

kernel void initializers(global Shape *out, Shape given, int n)
{
    int scalar = {n}, zeros[8] = {0}, empty[2] = {};
    Point p = {n, n}, copies[] = {p, flip(p), 1, 2};
    LENGTH(copies, 3);
    union Bits { int i; float f; } bits = (union Bits)1.0f;
    int once[4] = {[0 ... 3] = ({ again: if (n++ < 0) goto again; n; })};
    char local_text[] = "hi";
    Point old = {y: 1}, older[2] = {[1] {2}};
    Shape shape = {.corners = {p}, .name[1] = 'a'};
    out[0] = n ? shape : given;
    out[1] = out[2] = (Shape){0};
    out[3].corners[0] = (n, flip(flip(copies[n])));
    out[3].i = flip(p).x + (p = origin).y + (int[]){1, n, 3}[n] + (&(Point){1, 2})->y + local_text[n] + "abc"[n];
}
