#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <random>

namespace shapecache::test {

// Does to the descriptor table what a program that daemonises does, and remembers what it left at
// each number. The library must leave those numbers as they are, also the closed ones.
//
// No other thread may be in the library while the table is changed, or while a stream is closed.
class OwnDescriptors {
 public:
  void CloseStreams();
  // Puts /dev/null at 0, 1 and 2, whatever is there.
  void RedirectStreams();
  // Closes every descriptor above 2, and opens files and sockets at all the freed numbers.
  void ReplaceAllAboveStreams(std::mt19937_64& random);

  // How many were opened, closed, read, written, shut down or given other flags since last asked.
  int64_t CountTouched();

 private:
  // All that shows of a descriptor without changing it. The defaults stand for a closed one.
  struct State {
    ino_t inode = 0;
    int descriptor_flags = 0;
    int status_flags = 0;
    off_t size = 0;
    int unread_bytes = 0;
    int poll_events = 0;

    bool operator==(const State&) const = default;
  };

  static State Inspect(int fd);
  void Remember(int first, int last);

  std::map<int, State> expected_;
};

}  // namespace shapecache::test
