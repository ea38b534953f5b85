// The stated caps, and peers that are many, slow, silent or careless.
#include <algorithm>
#include <array>
#include <csignal>
#include <list>
#include <random>
#include <vector>

#include "core/arena/lease_layout.h"
#include "core/os/mapping.h"
#include "core/wire/messages.h"
#include "tests/fault/fault_test.h"
#include "tests/support/raw_peer.h"

namespace shapecache::test {
namespace {

double Refusals(const TestDaemon& daemon, const std::string& reason) {
  return Scrape(daemon).at("shapecache_refused_clients_total{reason=\"" + reason + "\"}");
}

TEST(Caps, ClientPastTheCapIsRefusedUntilAnotherLeaves) {
  const TestDaemon daemon({.metrics_listen = "127.0.0.1:0", .flags = {"--max-clients=2"}});
  const Client first = daemon.Connect();
  std::optional<Client> second = daemon.Connect();

  EXPECT_THAT(ErrorOf([&] { std::ignore = daemon.Connect(); }),
              IsError(ErrorCode::kExhausted, "--max-clients"));
  EXPECT_EQ(Refusals(daemon, "too_many_clients"), 1);
  const Client third = daemon.Connect(kPatient);
  EXPECT_TRUE(AllRight(Ask(third, 0, 5)));
  EXPECT_EQ(third.LocalStats().fallbacks.unavailable, 5);

  second.reset();
  EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(third, 0, 5)); }));
}

TEST(Caps, HandlesAreCappedPerClientAndCopiesAreFree) {
  const TestDaemon daemon({.flags = {"--max-handles=16"}});
  const Client client = daemon.Connect(kPatient);
  Answers held = Ask(client, 0, 16);
  const Answers copies(100, held[0]);
  EXPECT_TRUE(AllRightAndShared(held));

  EXPECT_FALSE(Answer(client, 0).shared());
  EXPECT_TRUE(AllRightAndShared(Ask(daemon.Connect(), 0, 16)));

  held.pop_back();
  EXPECT_TRUE(Answer(client, 16).shared());
}

TEST(Caps, BatchLargerThanAFrameAndThanThePoolIsAnsweredWhole) {
  const TestDaemon daemon(kSmallDaemon);
  const Client client = daemon.Connect(kPatient);
  std::vector<Shape> shapes;
  while (shapes.size() < 5000) shapes.push_back(NumberedShape(std::ssize(shapes)));

  const std::vector<ShapeRef> answers =
      client.GetOrCreateBatch(std::vector<RawWords>(shapes.begin(), shapes.end()));

  EXPECT_TRUE(std::ranges::equal(answers, shapes, {}, [](const ShapeRef& a) { return Shape(a); }));
  const int64_t shared = std::ranges::count_if(answers, &ShapeRef::is_shared);
  EXPECT_GT(shared, 1024);
  EXPECT_LT(shared, 5000);
  EXPECT_EQ(client.LocalStats().fallbacks.exhausted, 5000 - shared);
}

TEST(Peers, TwoHundredAttachedWorkersAreServed) {
  constexpr int kWorkers = 200;
  const TestDaemon daemon;
  std::vector<Process> workers(kWorkers);
  for (int i = 0; i < kWorkers; ++i) {
    workers[i] = Worker([&] {
      const Client client = daemon.Connect();
      const Answers held = Ask(client, i, 10);
      raise(SIGSTOP);
      EXPECT_TRUE(AllRightAndShared(held));
      EXPECT_TRUE(AllRightAndShared(Ask(client, 1000 + i, 10)));
    });
  }
  for (const Process& worker : workers) AwaitStop(worker);
  const Client observer = daemon.Connect();

  EXPECT_EQ(observer.Stats().clients, kWorkers + 1);
  for (const Process& worker : workers) worker.Resume();
  for (Process& worker : workers) EXPECT_EQ(worker.Wait(), 0);
  EXPECT_TRUE(EveryoneElseLetsGo(observer));
}

TEST(Peers, SilentOnesTakeNobodysPlaceAndAreDismissed) {
  const TestDaemon daemon({.metrics_listen = "127.0.0.1:0", .flags = {"--max-clients=1"}});
  std::list<RawPeer> silent;
  while (silent.size() < 300) silent.emplace_back(daemon.runtime_dir());

  const Client client = daemon.Connect(kPatient);
  EXPECT_TRUE(Eventually([&] { return AllRightAndShared(Ask(client, 0, 50)); }));

  for (RawPeer& peer : silent) EXPECT_THAT(peer.ReceiveError(), HasSubstr("no hello came"));
  EXPECT_GE(Refusals(daemon, "silent"), 300);
}

TEST(Peers, OneThatStallsInAFrameOrNeverReadsHoldsUpNobody) {
  TestDaemon daemon(kSmallDaemon);
  const Shape shape = NumberedShape(0);
  internal::FrameWriter request(internal::FrameType::kIntern);
  for (int i = 0; i < 1000; ++i) internal::PutKey(request, internal::ShapeKey(shape));
  const std::span<const std::byte> bytes = request.Finish(1);
  RawPeer stalled(daemon.runtime_dir());
  stalled.Attach();
  stalled.Send(bytes.first(100));
  const Steps sent;
  const Process deaf = Worker([&] {
    RawPeer peer(daemon.runtime_dir());
    for (peer.Attach();; sent.Take()) peer.Send(bytes);
  });
  sent.Await(10);

  daemon.Churn(10 * kSmallPool);
  EXPECT_TRUE(AllRightAndShared(Ask(daemon.Connect(), 0, 50)));

  // The daemon stops reading from it, and so queues no more replies than its socket takes.
  EXPECT_LT(sent.taken(), 1000);
  stalled.Send(bytes.subspan(100));
  EXPECT_EQ(stalled.Receive().value().header.type, internal::FrameType::kIntern);
}

TEST(Peers, OneThatScribblesOnAllItCanWriteCausesNoWrongAnswer) {
  using internal::LeaseLayout;
  using internal::Mapping;
  TestDaemon daemon({.memory_limit = kSmallPool, .flags = {"--max-handles=512"}});
  const Client client = daemon.Connect();
  const Answers held = Ask(client, 0, 40);
  RawPeer peer(daemon.runtime_dir());
  const internal::UniqueFd lease_file = LeaseFile();
  peer.Send(HelloFrame().Finish(0), std::array{lease_file.get()});
  peer.Receive();
  const int use_file = peer.descriptors().at(1).get();
  const auto writable = internal::Access::kReadWrite;
  const Mapping lease = Mapping::Shared(lease_file.get(), LeaseLayout::SizeFor(512), writable);
  const Mapping uses = Mapping::Shared(use_file, internal::SealedFileSize(use_file), writable);
  auto& layout = *reinterpret_cast<LeaseLayout*>(lease.data());

  std::mt19937_64 random(1);
  for (int round = 0; round < 10; ++round) {
    for (const Mapping* memory : {&lease, &uses}) {
      std::generate_n(memory->data(), memory->size(),
                      [&] { return static_cast<std::byte>(random()); });
    }
    layout.holds_everything = 0;  // That would only stop eviction.
    for (internal::LeaseCell& cell : std::span(layout.cells(), 64)) {
      cell = internal::OffsetAt(random() % kSmallPool);
    }
    daemon.Churn(kSmallPool);
    EXPECT_TRUE(AllRightAndShared(Ask(client, 40, 40)));
    EXPECT_LE(client.Stats().memory.held_bytes, kSmallPool);
  }

  EXPECT_TRUE(AllRightAndShared(held));
}

}  // namespace
}  // namespace shapecache::test
