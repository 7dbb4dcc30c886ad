/* Reads a size and two matrices from matrices.bin until it ends, and writes each product. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void multiply(int n, const int32_t *a, const int32_t *b, int32_t *c);

int main(void) {
    FILE *in = fopen("matrices.bin", "rb"), *out = fopen("products.bin", "wb");
    if (!in || !out) return 2;
    int32_t n;
    while (fread(&n, sizeof n, 1, in) == 1) {
        size_t cells = (size_t)n * n;
        int32_t *a = malloc(3 * cells * sizeof *a);
        if (!a || fread(a, sizeof *a, 2 * cells, in) != 2 * cells) return 2;
        int32_t *b = a + cells, *c = b + cells;
        memset(c, 0x55, cells * sizeof *c);
        multiply(n, a, b, c);
        if (fwrite(c, sizeof *c, cells, out) != cells) return 2;
        free(a);
    }
    return fclose(out) != 0;
}
