static char is_composite[2000000];

int main(void) {
  int count = 0;
  for (int round = 0; round < 5; round++) {
    count = 0;
    for (int i = 2; i < 2000000; i++)
      if (!is_composite[i]) {
        count++;
        for (int j = i; j < 2000000 - i; j += i)
          is_composite[j + i] = 1;
      }
  }
  return count != 148933;
}
