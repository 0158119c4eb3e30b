#ifndef HALF_GUARDED_H
#define HALF_GUARDED_H
first;
#endif
always;