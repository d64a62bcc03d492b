/* Loaded into PostgreSQL, it makes each flush of its log take 2 ms longer, as on a cloud disk. */
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int file) {
    usleep(2000);
    return syscall(SYS_fdatasync, file);
}
