// A program that links the static library, whose initialisers would by default run after its own.
#include <pthread.h>

#include <optional>

#include <gtest/gtest.h>

#include "shapecache/client.h"
#include "tests/support/process.h"

namespace shapecache::test {
namespace {

std::optional<Client> client;

void UseTheLibrary() {
  if (client) client->GetOrCreate(Shape::Scalar(DType::kBool));
}

const int kRegistered = pthread_atfork(UseTheLibrary, UseTheLibrary, UseTheLibrary);

TEST(StaticLibrary, MayBeUsedByForkHandlersThatAGlobalInitialiserRegistered) {
  ASSERT_EQ(kRegistered, 0);
  const TempDir dir;
  Process worker = Process::Fork([&] {
    client = Client::Connect({.runtime_dir = dir.path()});
    return Process::Fork([] { return 0; }).Wait();
  });

  EXPECT_TRUE(Eventually([&] { return !worker.running(); }) && worker.Wait() == 0);
}

}  // namespace
}  // namespace shapecache::test
