typedef struct { float2 at; int id, spare; } Body;
typedef struct { int value; } Box;

kernel void blank(global Body *bodies, global Box *boxes)
{
    Body body;
    Box box;
    bodies[get_global_id(0)] = body;
    boxes[get_global_id(0)] = box;
}
