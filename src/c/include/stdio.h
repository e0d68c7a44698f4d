#pragma once
#include <stddef.h>

#define EOF (-1)
#define BUFSIZ 8192
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2

typedef struct _IO_FILE FILE;
typedef long fpos_t;
extern FILE *stdin, *stdout, *stderr;

int printf(const char *format, ...);
int fprintf(FILE *stream, const char *format, ...);
int sprintf(char *buffer, const char *format, ...);
int snprintf(char *buffer, size_t size, const char *format, ...);
int vprintf(const char *format, __builtin_va_list arguments);
int vfprintf(FILE *stream, const char *format, __builtin_va_list arguments);
int vsprintf(char *buffer, const char *format, __builtin_va_list arguments);
int vsnprintf(char *buffer, size_t size, const char *format, __builtin_va_list arguments);
int putchar(int), putc(int, FILE *), fputc(int, FILE *), puts(const char *), fputs(const char *, FILE *);
size_t fwrite(const void *data, size_t size, size_t count, FILE *stream);
int fflush(FILE *), setvbuf(FILE *, char *, int, size_t);
void perror(const char *), setbuf(FILE *, char *);

int scanf(const char *format, ...);
int fscanf(FILE *stream, const char *format, ...);
int sscanf(const char *text, const char *format, ...);
int getchar(void), getc(FILE *), fgetc(FILE *), ungetc(int, FILE *);
char *fgets(char *buffer, int size, FILE *stream);
size_t fread(void *buffer, size_t size, size_t count, FILE *stream);

FILE *fopen(const char *path, const char *mode);
int fclose(FILE *), feof(FILE *), ferror(FILE *), fseek(FILE *, long, int);
long ftell(FILE *);
void rewind(FILE *);
