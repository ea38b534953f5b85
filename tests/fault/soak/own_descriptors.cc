#include "tests/fault/soak/own_descriptors.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "tests/fault/probes.h"

namespace shapecache::test {
namespace {

constexpr int kFirstAboveStreams = STDERR_FILENO + 1;
// Waits in each file and socket, so that a read shows as well as a write.
constexpr std::string_view kMessage = "This message belongs to the program.";

template <typename Result>
Result Checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

// Returns its descriptor.
int OpenFile() {
  const int file = Checked(memfd_create("soak", 0), "memfd_create");
  Checked(pwrite(file, kMessage.data(), kMessage.size(), 0), "pwrite");
  return file;
}

// Returns the higher of its descriptors.
int OpenSocketPair() {
  std::array<int, 2> ends{};
  Checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "socketpair");
  for (const int end : ends) Checked(write(end, kMessage.data(), kMessage.size()), "write");
  return std::ranges::max(ends);
}

}  // namespace

void OwnDescriptors::CloseStreams() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) close(fd);
  Remember(STDIN_FILENO, STDERR_FILENO);
}

void OwnDescriptors::RedirectStreams() {
  const int null = Checked(open("/dev/null", O_RDWR), "open");
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) Checked(dup2(null, fd), "dup2");
  if (null >= kFirstAboveStreams) close(null);
  Remember(STDIN_FILENO, STDERR_FILENO);
}

void OwnDescriptors::ReplaceAllAboveStreams(std::mt19937_64& random) {
  const int highest_freed = CloseAllAboveStreams();
  int highest = 0;
  while (highest < highest_freed) highest = random() % 2 == 0 ? OpenFile() : OpenSocketPair();
  Remember(kFirstAboveStreams, highest);
}

int64_t OwnDescriptors::CountTouched() {
  int64_t touched = 0;
  for (auto& [fd, expected] : expected_) {
    const State found = Inspect(fd);
    if (std::exchange(expected, found) != found) ++touched;
  }
  return touched;
}

OwnDescriptors::State OwnDescriptors::Inspect(int fd) {
  struct stat status {};
  if (fstat(fd, &status) != 0) return {};
  int unread_bytes = 0;
  ioctl(fd, FIONREAD, &unread_bytes);
  pollfd polled{.fd = fd, .events = POLLIN | POLLRDHUP};
  poll(&polled, 1, 0);
  return {.inode = status.st_ino,
          .descriptor_flags = fcntl(fd, F_GETFD),
          .status_flags = fcntl(fd, F_GETFL),
          .size = status.st_size,
          .unread_bytes = unread_bytes,
          .poll_events = polled.revents};
}

void OwnDescriptors::Remember(int first, int last) {
  for (int fd = first; fd <= last; ++fd) expected_[fd] = Inspect(fd);
}

}  // namespace shapecache::test
