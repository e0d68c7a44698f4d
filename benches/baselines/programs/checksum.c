static unsigned update_crc(unsigned crc, unsigned char byte) {
  crc ^= byte;
  for (int bit = 0; bit < 8; bit++)
    crc = crc >> 1 ^ (0xedb88320u & -(crc & 1));
  return crc;
}

int main(void) {
  unsigned crc = ~0u;
  for (unsigned i = 0; i < 3000000; i++)
    crc = update_crc(crc, i * i >> 3);
  return crc == 0;
}
