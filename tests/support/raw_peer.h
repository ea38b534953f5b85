#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/os/unique_fd.h"
#include "core/wire/frame.h"

namespace shapecache::test {

// A blocking connection to client.sock that sends whatever it is told to.
class RawPeer {
 public:
  // Listens on client.sock, for a test that plays the daemon.
  class Listener {
   public:
    explicit Listener(const std::string& runtime_dir);
    RawPeer Accept();

   private:
    internal::UniqueFd socket_;
  };

  explicit RawPeer(const std::string& runtime_dir);

  void Send(std::span<const std::byte> bytes, std::span<const int> descriptors = {});
  void EndStream();

  // Nothing at the end of the stream. Valid until the next call.
  std::optional<internal::Frame> Receive();
  // The next frame's message, or a note that it is no error frame.
  std::string ReceiveError();

  // Says a proper hello of protocol 1, and waits for the welcome.
  void Attach();

  // Those received so far. After Attach: the arena and the use map.
  [[nodiscard]] const std::vector<internal::UniqueFd>& descriptors() const { return descriptors_; }

 private:
  explicit RawPeer(internal::UniqueFd socket) : socket_(std::move(socket)) {}

  internal::UniqueFd socket_;
  internal::FrameBuffer inbox_;
  std::vector<internal::UniqueFd> descriptors_;
};

// As a library of protocol 1 makes them.
internal::FrameWriter HelloFrame();
internal::UniqueFd LeaseFile();

}  // namespace shapecache::test
