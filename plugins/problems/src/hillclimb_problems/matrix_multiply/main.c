/* Reads two matrices of the given size from standard input and writes their product. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void multiply(int n, const int32_t *a, const int32_t *b, int32_t *c);

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    int n = atoi(argv[1]);
    size_t cells = (size_t)n * n;
    int32_t *a = malloc(3 * cells * sizeof *a);
    if (!a || fread(a, sizeof *a, 2 * cells, stdin) != 2 * cells) return 2;
    int32_t *b = a + cells, *c = b + cells;
    memset(c, 0x55, cells * sizeof *c);
    multiply(n, a, b, c);
    return fwrite(c, sizeof *c, cells, stdout) != cells;
}
