// options: -Werror
int open_end(int a) { if (a) return 1; } // error: without returning a value
int divide(int a) { return a / 0; } // error: division by zero
