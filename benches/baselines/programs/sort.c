enum { COUNT = 12000 };
static unsigned keys[COUNT];

int main(void) {
  unsigned state = 1;
  for (int i = 0; i < COUNT; i++)
    keys[i] = state = state * 1664525 + 1013904223;
  for (int i = 1; i < COUNT; i++) {
    unsigned key = keys[i];
    int j = i;
    for (; j > 0 && keys[j - 1] > key; j--)
      keys[j] = keys[j - 1];
    keys[j] = key;
  }
  return keys[0] > keys[COUNT - 1];
}
