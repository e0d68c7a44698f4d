enum { SIZE = 250 };
static double left[SIZE][SIZE], right[SIZE][SIZE], product[SIZE][SIZE];

int main(void) {
  for (int i = 0; i < SIZE; i++)
    for (int j = 0; j < SIZE; j++)
      left[i][j] = i + j, right[i][j] = i - j;
  for (int i = 0; i < SIZE; i++)
    for (int j = 0; j < SIZE; j++)
      for (int k = 0; k < SIZE; k++)
        product[i][j] += left[i][k] * right[k][j];
  return product[0][0] != (SIZE - 1) * SIZE * (2 * SIZE - 1) / 6;
}
