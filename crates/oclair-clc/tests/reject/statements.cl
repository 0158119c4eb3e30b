int statements(int n, float x)
{
    break; // error: inside a loop
    case 1: n++; // error: inside a `switch`
    switch (x) { default: n++; } // error: needs an integer
    switch (n) {
    case 2:
    case 2: // error: duplicate case value 2
    case n: // error: not an integer constant
    default:
    default: // error: only one `default`
        continue; // error: inside a loop
    }
    goto nowhere; // error: not defined
twice: twice: // error: redefinition of the label
    return; // error: must return a value
}

void nothing(void) { return 1; } // error: cannot return a value
